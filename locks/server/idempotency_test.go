//go:build unix

package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tabonce/tabonce/locks/server/idempotency"
)

var defaults idempotency.Options

// inEachForm runs a test on both stores, with both forms of the middleware.
func inEachForm(t *testing.T, test func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler)) {
	t.Helper()
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		for name, guard := range map[string]func(handler, idempotency.Options) http.Handler{"atomic": s.atomic, "external": s.wrapped} {
			_, _ = s.query(`DELETE FROM effects`)
			_, _ = s.query(`DELETE FROM tabonce_records`)
			t.Run(name, func(t *testing.T) { test(t, s, guard) })
		}
	})
}

func assertProblem(t *testing.T, got response, status int, words string) {
	t.Helper()
	assert.Equal(t, status, got.status)
	assert.Equal(t, "application/problem+json", got.header.Get("Content-Type"))
	assert.Contains(t, got.body, words)
}

func TestRepeatGetsTheFirstResponseWithoutItsCookie(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(func(w http.ResponseWriter, r *http.Request, query statement) {
			body, _ := io.ReadAll(r.Body)
			w.Header().Set("Set-Cookie", "session=secret")
			w.Header()["Link"] = []string{"one", string(body)}
			report(w, r, query)
		}, defaults)
		first := send(h, newRequest(t.Context(), "/reports", `"報告 \"1\""`, "two"))
		again := send(h, newRequest(t.Context(), "/reports", `報告 "1"`, "two"))
		assert.Equal(t, response{201, "report 1", http.Header{"Link": {"one", "two"}, "Set-Cookie": {"session=secret"}}}, first)
		assert.Equal(t, response{201, "report 1", http.Header{"Link": {"one", "two"}, "Idempotent-Replayed": {"true"}}}, again)
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestKeysAreScopedByPrincipalAndRoute(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		assert.Equal(t, "report 1", send(h, newRequest(t.Context(), "/reports", "k", "")).body)
		assert.Equal(t, "report 2", send(h, newRequest(t.Context(), "/reports", "k", "", "User", "second")).body)
		assert.Equal(t, "report 3", send(h, newRequest(t.Context(), "/invoices", "k", "")).body)
	})
}

func TestRoutesStayApartBehindStripPrefix(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		for _, prefix := range []string{"/north", "/south"} {
			assert.False(t, send(http.StripPrefix(prefix, h), newRequest(t.Context(), prefix+"/reports", "k", "")).replayed(), prefix)
		}
	})
}

func TestFormsAreComparedByTheirFields(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		upload := func(day string) response { // like a browser, with a new boundary each time
			var body strings.Builder
			form := multipart.NewWriter(&body)
			require.NoError(t, errors.Join(form.WriteField("day", day), form.Close()))
			return send(h, newRequest(t.Context(), "/uploads", "k", body.String(), "Content-Type", form.FormDataContentType()))
		}
		parsed := func(day string) response { // as a check of a CSRF token leaves it
			r := newRequest(t.Context(), "/forms", "k", "day="+day, "Content-Type", "application/x-www-form-urlencoded")
			require.NoError(t, r.ParseForm())
			return send(h, r)
		}
		for _, post := range []func(day string) response{upload, parsed} {
			assert.Equal(t, 201, post("Monday").status)
			assert.True(t, post("Monday").replayed())
			assert.Equal(t, 422, post("Tuesday").status)
		}
	})
}

func TestBadRequestsAreRefusedWithTheReason(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h, ctx := guard(report, idempotency.Options{BodyBytes: 4}), t.Context()
		require.Equal(t, 201, send(h, newRequest(ctx, "/reports", "k", "1234")).status)
		keyless := newRequest(ctx, "/reports", "", "")
		keyless.Header.Del("Idempotency-Key")
		assertProblem(t, send(h, keyless), 400, "needs an Idempotency-Key")
		assertProblem(t, send(h, newRequest(ctx, "/reports", "k", "", "User", "")), 401, "principal")
		assertProblem(t, send(h, newRequest(ctx, "/reports", "large", "12345")), 413, "4 bytes")
		assertProblem(t, send(h, newRequest(ctx, "/reports", "k", "4321")), 422, "another query or body")
		assertProblem(t, send(h, newRequest(ctx, "/reports?draft", "k", "1234")), 422, "another query or body")
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestFiftyConcurrentRequestsMakeOneReport(t *testing.T) {
	inEachForm(t, func(t *testing.T, s *testApp, guard func(handler, idempotency.Options) http.Handler) {
		finish, answers := make(chan struct{}), make(chan response)
		h := guard(func(w http.ResponseWriter, r *http.Request, query statement) {
			<-finish
			report(w, r, query)
		}, defaults)
		for range 50 {
			go func() { answers <- send(h, newRequest(t.Context(), "/reports", "k", "")) }()
		}
		release := sync.OnceFunc(func() { close(finish) })
		defer release()
		for range 49 {
			got := receive(t, "a refusal", answers)
			assertProblem(t, got, 409, "has not finished")
			assert.Equal(t, "1", got.header.Get("Retry-After"))
		}
		release()
		assert.Equal(t, "report 1", receive(t, "the report", answers).body)
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestRecordExpiresAfterTheRetention(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, idempotency.Options{Retention: 50 * time.Millisecond})
		require.Eventually(t, func() bool { return send(h, newRequest(t.Context(), "/reports", "k", "")).body == "report 2" }, timeout, pollInterval)
	})
}

func TestExpiredRecordsAreDeleted(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		send(s.atomic(report, idempotency.Options{Retention: time.Microsecond}), newRequest(t.Context(), "/reports", "old", ""))
		send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "new", ""))
		where.app(t)
		require.Eventually(t, func() bool {
			n, _ := s.query(`SELECT count(*) FROM tabonce_records`)
			return n == 1
		}, timeout, pollInterval)
		assert.True(t, send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "new", "")).replayed())
	})
}

func TestAtomicRollsBackWhatDoesNotSucceed(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		failing := func(ctx context.Context, fail func(http.ResponseWriter)) response {
			return send(s.atomic(func(w http.ResponseWriter, _ *http.Request, query statement) {
				_, err := query(addEffect)
				assert.NoError(t, err)
				fail(w)
			}, idempotency.Options{ResponseBytes: 10}), newRequest(ctx, "/reports", "k", ""))
		}
		assert.Equal(t, 502, failing(t.Context(), func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) }).status)
		assert.Panics(t, func() { failing(t.Context(), func(http.ResponseWriter) { panic("broken") }) })
		assertProblem(t, failing(t.Context(), func(w http.ResponseWriter) { _, _ = w.Write(make([]byte, 11)) }), 500, "10 bytes")
		ctx, hangUp := context.WithCancel(t.Context())
		assert.Equal(t, 503, failing(ctx, func(http.ResponseWriter) { hangUp() }).status)
		assert.Equal(t, 0, s.effects(t))

		assert.Equal(t, 200, failing(t.Context(), func(w http.ResponseWriter) { _, _ = w.Write(make([]byte, 10)) }).status)
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestAtomicKeepsNoErrorAndNoneOfItsWrites(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		for _, status := range []int{400, 401, 403, 404, 409, 422, 429, 500} {
			for _, second := range []string{addEffect, `INSERT INTO effects VALUES (NULL) RETURNING n`} {
				got := send(s.atomic(func(w http.ResponseWriter, _ *http.Request, query statement) {
					_, _ = query(addEffect)
					_, _ = query(second)
					w.WriteHeader(status)
				}, defaults), newRequest(t.Context(), "/reports", "k", ""))
				assert.Equal(t, response{status, "", http.Header{}}, got)
			}
		}
		assert.Equal(t, "report 1", send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "corrected")).body)
	})
}

func TestAtomicGoesOnAfterARollbackToASavepoint(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		h := s.atomic(func(w http.ResponseWriter, r *http.Request, query statement) {
			for _, sql := range []string{`SAVEPOINT mine`, `INSERT INTO effects VALUES (NULL) RETURNING n`, `ROLLBACK TO mine`} {
				_, _ = query(sql)
			}
			report(w, r, query)
		}, defaults)
		assert.Equal(t, "report 1", send(h, newRequest(t.Context(), "/reports", "k", "")).body)
		assert.True(t, send(h, newRequest(t.Context(), "/reports", "k", "")).replayed())
	})
}

func TestAtomicKeepsNoSuccessThatCannotCommit(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		_, _ = s.query(`CREATE TABLE parts (id integer PRIMARY KEY, whole integer REFERENCES parts DEFERRABLE INITIALLY DEFERRED)`)
		for _, spoiler := range []string{`ROLLBACK`, `INSERT INTO parts VALUES (1, 2) RETURNING id`} {
			h := s.atomic(func(w http.ResponseWriter, r *http.Request, query statement) {
				report(w, r, query)
				_, _ = query(spoiler)
			}, defaults)
			assert.Equal(t, 503, send(h, newRequest(t.Context(), "/reports", "k", "")).status, spoiler)
		}
		assert.Equal(t, "report 1", send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "")).body)
	})
}

// PostgreSQL ends a transaction at any failed statement, and SQLite goes on.
func TestAtomicKeepsAllOrNothingOfASuccessAfterAFailedStatement(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		first := send(s.atomic(func(w http.ResponseWriter, r *http.Request, query statement) {
			report(w, r, query)
			_, err := query(`INSERT INTO effects VALUES (NULL) RETURNING n`)
			assert.Error(t, err)
		}, defaults), newRequest(t.Context(), "/reports", "k", ""))
		again := send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", ""))
		if where.isPostgres() {
			assert.Equal(t, 503, first.status)
		} else {
			assert.Equal(t, 201, first.status)
		}
		assert.Equal(t, first.status == 201, again.replayed())
		assert.Equal(t, 1, s.effects(t))
	})
}

func TestExternalKeepsNoRefusalThatCanPass(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s := where.app(t)
		for status, kept := range map[int]bool{401: false, 403: false, 408: false, 425: false, 429: false, 400: true, 402: true, 409: true, 503: true} {
			for _, size := range []int{1, 101} {
				key := fmt.Sprint(status, "-", size)
				first := send(s.wrapped(func(w http.ResponseWriter, _ *http.Request, _ statement) {
					w.WriteHeader(status)
					_, _ = w.Write(make([]byte, size))
				}, idempotency.Options{ResponseBytes: 100}), newRequest(t.Context(), "/charge", key, ""))
				assert.Equal(t, kept, send(s.wrapped(report, defaults), newRequest(t.Context(), "/charge", key, "")).replayed(), key)
				assert.True(t, kept || first.status == status, key)
			}
		}
	})
}

func TestAPrincipalThatCannotBeLookedUpIsNotSignedOut(t *testing.T) {
	inEachForm(t, func(t *testing.T, _ *testApp, guard func(handler, idempotency.Options) http.Handler) {
		h := guard(report, defaults)
		got := send(h, newRequest(t.Context(), "/reports", "k", "", "Sessions", "down"))
		assertProblem(t, got, 503, "who is signed in")
		assert.Equal(t, "1", got.header.Get("Retry-After"))
		assertProblem(t, send(h, newRequest(t.Context(), "/reports", "k", "", "Sessions", "expired")), 401, "principal")
		assert.Equal(t, "report 1", send(h, newRequest(t.Context(), "/reports", "k", "")).body)
	})
}

// Some failures, such as a full disk or an interrupted write, make SQLite roll
// back the whole transaction. What follows must not then commit by itself.
func TestAtomicKeepsNothingOfATransactionThatSQLiteEnded(t *testing.T) {
	t.Parallel()
	for _, status := range []int{201, 403, 500} {
		s := newFolder(t).app(t)
		got := send(s.atomic(func(w http.ResponseWriter, _ *http.Request, query statement) {
			_, _ = query(addEffect)
			_, err := query(`INSERT OR ROLLBACK INTO effects VALUES (NULL) RETURNING n`)
			assert.Error(t, err)
			_, _ = query(addEffect)
			w.WriteHeader(status)
		}, defaults), newRequest(t.Context(), "/reports", "k", ""))
		assert.GreaterOrEqual(t, got.status, 400)
		assert.Equal(t, 0, s.effects(t), status)
		assert.Equal(t, response{201, "report 1", http.Header{}}, send(s.atomic(report, defaults), newRequest(t.Context(), "/reports", "k", "")))
	}
}

func TestExternalReplaysFailuresUnlessNothingHappened(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		runs := 0
		h := where.app(t).wrapped(func(w http.ResponseWriter, r *http.Request, _ statement) {
			if runs++; r.URL.Path == "/harmless" {
				idempotency.NothingHappened(r)
			}
			http.Error(w, strings.Repeat("x", len(r.URL.Path)*10), http.StatusBadGateway)
		}, idempotency.Options{ResponseBytes: 200})
		twice := func(path string, wantRuns int) response {
			runs = 0
			send(h, newRequest(t.Context(), path, "k", ""))
			again := send(h, newRequest(t.Context(), path, "k", ""))
			assert.Equal(t, wantRuns, runs, path)
			return again
		}
		assert.Equal(t, 502, twice("/charge", 1).status)
		assert.Equal(t, 502, twice("/harmless", 2).status)
		assertProblem(t, twice("/with-a-very-long-answer", 1), 500, "carried out with status 502")
	})
}

func TestExternalClaimOutlivesItsTimeoutAndItsClient(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s, opts := where.app(t), idempotency.Options{ClaimTimeout: 1500 * time.Millisecond}
		ctx, hangUp := context.WithCancel(t.Context())
		replica := s.wrapped(report, opts)
		first := send(s.wrapped(func(w http.ResponseWriter, r *http.Request, query statement) {
			hangUp()
			time.Sleep(opts.ClaimTimeout + pollInterval)
			assert.NoError(t, r.Context().Err())
			assert.Equal(t, 409, send(replica, newRequest(t.Context(), "/charge", "k", "")).status)
			report(w, r, query)
		}, opts), newRequest(ctx, "/charge", "k", ""))
		assert.Equal(t, first.body, send(replica, newRequest(t.Context(), "/charge", "k", "")).body)
	})
}

func TestUnknownOutcomeLastsUntilItIsSettled(t *testing.T) {
	onEachStore(t, func(t *testing.T, where location) {
		s, ctx := where.app(t), t.Context()
		broken := s.wrapped(func(http.ResponseWriter, *http.Request, statement) { panic("broken") }, defaults)
		h, guard := s.wrapped(report, defaults), s.external(defaults)
		for _, key := range []string{"paid", "unpaid"} {
			assert.Panics(t, func() { send(broken, newRequest(ctx, "/charge", key, "")) })
			assertProblem(t, send(h, newRequest(ctx, "/charge", key, "")), 500, "Outcome unknown")
		}
		paid := idempotency.Key{Principal: "first", Method: "POST", Path: "/charge", Value: "paid"}
		unpaid := idempotency.Key{Principal: "first", Method: "POST", Path: "/charge", Value: "unpaid"}
		unknown, err := guard.Unknown(ctx)
		require.NoError(t, err)
		assert.ElementsMatch(t, []idempotency.Key{paid, unpaid}, unknown)

		require.NoError(t, guard.Settle(ctx, paid, &idempotency.Response{Status: 200, Body: []byte("found")}))
		require.NoError(t, guard.Settle(ctx, unpaid, nil))
		assert.Equal(t, "found", send(h, newRequest(ctx, "/charge", "paid", "")).body)
		assert.Equal(t, "report 1", send(h, newRequest(ctx, "/charge", "unpaid", "")).body)
		assert.ErrorIs(t, guard.Settle(ctx, paid, nil), idempotency.ErrNotUnknown)
	})
}
