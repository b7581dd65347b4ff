// Package lockstest helps to test locks, and code that uses them.
//
// Memory is a back end for users' tests, with the scheduling of the real ones.
// Run is the behaviour suite that every back end must pass. The browser's own
// navigator.locks passes it too, which shows that the suite expects the right things.
package lockstest

import (
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/tabonce/tabonce/locks"
)

// Run checks a back end's behaviour, in subtests.
//
// Each subtest calls browser once, and opens its tabs with the function that
// comes back. Those tabs must share locks. They may all be one page, and other
// locks may exist in their scope: the suite uses only names of its own.
func Run(t *testing.T, browser func(t *testing.T) (openTab func() *locks.Manager)) {
	t.Helper()
	for _, behaviour := range []func(*fixture){
		waitersAreGrantedInOrder,
		requestsOfOneTabExcludeEachOther,
		namesDoNotBlockEachOther,
		readersShareAndWritersWait,
		readersDoNotOvertakeAWriter,
		ifAvailableIsBusyExactlyWhenItWouldWait,
		stealDisplacesHoldersAndKeepsWaiters,
		stealTakesAFreeLock,
		aStolenLockCanBeStolenAgain,
		contendingTabsNeverOverlap,
		tokensGrow,

		theFunctionsErrorIsReturned,
		lockIsFreeWhenRequestReturns,
		panicAndGoexitRelease,
		endedContextNeverRuns,
		cancelledWaiterLeavesTheQueue,
		cancelledWriterLetsReadersIn,
		cancelledHolderKeepsTheLock,
		cancellationRacingAGrantLeaksNothing,
		stealIsReportedWithTheFunctionsError,
		waitingOnItselfIsADeadlock,
		nestingThatCannotDeadlockWorks,

		invalidRequestsNameTheReason,
		namesInAnyScriptStayDistinct,
		queryNamesEachRequestsClient,
		requestsAreQueuedInTheOrderMade,
		releaseIsAnsweredOnce,
	} {
		t.Run(nameOf(behaviour), func(t *testing.T) { behaviour(newFixture(t, browser(t))) })
	}
}

func nameOf(behaviour func(*fixture)) string {
	name := runtime.FuncForPC(reflect.ValueOf(behaviour).Pointer()).Name()
	return name[strings.LastIndex(name, ".")+1:]
}
