// Package browser lets a test use a page in headless Chromium. The test fails if
// the page writes to the console, throws, or asks another host for anything.
package browser

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"manetd/internal/testbed/need"
)

const (
	patience = 30 * time.Second
	// screenshotsEnv names a directory for the pictures that Screenshot takes.
	screenshotsEnv = "MANETD_TEST_SCREENSHOTS"
)

// Tab is an open page.
type Tab struct {
	t   testing.TB
	ctx context.Context

	mu         sync.Mutex
	complaints []string
}

// Open loads a file: or http: address in a new browser, which ends with the test.
func Open(t testing.TB, address string) *Tab {
	t.Helper()
	// chromedp adds --no-sandbox by itself, and only for root.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need.Program(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(patience))
	ctx, endBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, endTab := chromedp.NewContext(ctx)
	tab := &Tab{t: t, ctx: ctx}
	console, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	var readers sync.WaitGroup
	readers.Go(func() {
		for m, err := range console {
			if err == nil {
				tab.complain("the console says: " + m.Text)
			}
		}
	})
	readers.Go(func() {
		for r, err := range requests {
			if err == nil && !sameSource(address, r.Request.URL) {
				tab.complain("the page asked for " + r.Request.URL)
			}
		}
	})
	t.Cleanup(func() {
		endTab()
		endBrowser()
		readers.Wait()
		for _, c := range tab.Complaints() {
			t.Error(c)
		}
	})
	tab.Do(chromedp.EmulateViewport(1280, 860), chromedp.Navigate(address))
	return tab
}

func sameSource(page, request string) bool {
	own, _ := url.Parse(page) // the browser has loaded it
	asked, err := url.Parse(request)
	return err == nil && (asked.Scheme == "data" || asked.Host == own.Host && (own.Host != "" || asked.Path == own.Path))
}

func (tab *Tab) complain(text string) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	tab.complaints = append(tab.complaints, text)
}

// Complaints returns what would fail the test, and forgets it.
func (tab *Tab) Complaints() (all []string) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	all, tab.complaints = tab.complaints, nil
	return all
}

func run[T any](tab *Tab, what string, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%s: %v", what, err)
	}
	return value
}

// Do takes steps in the page.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	run(tab, "use the page", chromedp.Steps(steps...))
}

// Eval returns the value of an expression.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return run(tab, expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Until waits for an expression to be true.
func (tab *Tab) Until(expression string) {
	tab.t.Helper()
	Eval[bool](tab, "new Promise(done => { const look = () => ("+expression+") ? done(true) : setTimeout(look, 20); look(); })")
}

// Expect waits until the element that a selector finds has all the texts.
func (tab *Tab) Expect(selector string, texts ...string) {
	tab.t.Helper()
	for _, want := range texts {
		for deadline := time.Now().Add(patience); !strings.Contains(tab.Text(selector), want); tab.nextFrame() {
			if time.Now().After(deadline) {
				tab.t.Fatalf("%s lacks %q:\n%s", selector, want, tab.Text(selector))
			}
		}
	}
}

func (tab *Tab) nextFrame() {
	Eval[bool](tab, "new Promise(done => requestAnimationFrame(() => setTimeout(done, 20, true)))")
}

// Text returns what the element that a selector finds shows, or "" if there is none.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Eval[string](tab, "document.querySelector(`"+selector+"`)?.innerText ?? ''")
}

// Click clicks the middle of an element.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.ClickAlong(selector, 0.5)
}

// ClickAlong clicks an element at a share of its width.
func (tab *Tab) ClickAlong(selector string, share float64) {
	tab.t.Helper()
	box := Eval[[4]float64](tab, "(e => { e.scrollIntoView({block: 'nearest'}); const b = e.getBoundingClientRect(); "+
		"return [b.x, b.y, b.width, b.height]; })(document.querySelector(`"+selector+"`))")
	tab.clickAt(box[0]+share*box[2], box[1]+box[3]/2)
}

func (tab *Tab) clickAt(x, y float64) {
	tab.t.Helper()
	tab.Do(chromedp.MouseEvent(chromedp.MouseMoved, x, y), chromedp.MouseClickXY(x, y))
}

// ClickNode clicks a node where the page's map has drawn it.
func (tab *Tab) ClickNode(name string) {
	tab.t.Helper()
	tab.nextFrame()
	at := Eval[[2]float64](tab, "(map => { scrollTo(0, 0); const b = map.canvas.getBoundingClientRect(), "+
		"[x, y] = map.pixels[map.scene.nodes.findIndex(n => n.name === `"+name+"`)]; return [b.x + x, b.y + y]; })(view.map)")
	tab.clickAt(at[0], at[1])
}

// Screenshot saves the whole page as name.png, if $MANETD_TEST_SCREENSHOTS names a directory.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	dir := os.Getenv(screenshotsEnv)
	if dir == "" {
		return
	}
	tab.nextFrame()
	if err := os.WriteFile(filepath.Join(dir, name+".png"), run(tab, "take a screenshot", chromedp.FullScreenshot(100)), 0o644); err != nil {
		tab.t.Fatal(err)
	}
}
