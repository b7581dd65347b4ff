//go:build js

package idb

import (
	"github.com/hack-pad/safejs"

	"github.com/tabonce/tabonce/internal/browser/jsx"
)

// Lifelines depend on the order in which requests reach the browser, and on the
// very task in which a connection closes. So they do without go-indexeddb.

// callFactory calls open or deleteDatabase, and then done once. An open that
// creates or upgrades the database calls upgrade first, if that is set.
func callFactory(method string, args []any, upgrade func(request safejs.Value), done func(result safejs.Value, err error)) {
	factory, err := global()
	var request safejs.Value
	if err == nil {
		request, err = factory.Call(method, args...)
	}
	if err != nil {
		done(safejs.Undefined(), classify(err))
		return
	}
	stop := func() {}
	if upgrade != nil {
		stop = jsx.Listen(request, "upgradeneeded", func(safejs.Value) { upgrade(request) })
	}
	whenFinished(request, "success", "error", func(err error) {
		stop()
		done(jsx.Get(request, "result"), err)
	})
}

// whenFinished calls done at the first of the two events of a request or transaction.
func whenFinished(target safejs.Value, success, failure string, done func(error)) {
	var stopSuccess, stopFailure func()
	finish := func(err error) {
		stopSuccess()
		stopFailure()
		done(err)
	}
	stopSuccess = jsx.Listen(target, success, func(safejs.Value) { finish(nil) })
	stopFailure = jsx.Listen(target, failure, func(event safejs.Value) {
		_, _ = event.Call("preventDefault") // or Firefox reports it as uncaught
		if cause := jsx.Get(target, "error"); jsx.Truthy(cause) {
			finish(classify(jsx.ErrorOf(cause)))
		} else {
			finish(classify(errAborted))
		}
	})
}
