package integration

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/redis/go-redis/v9"
)

// browser is a Chromium tab on the console of a server of its own.
type browser struct {
	t      *testing.T
	ctx    context.Context
	url    string
	server *server
	redis  *redis.Client
}

// openConsole fails the test on any uncaught error, or breach of the page's policy.
func openConsole(t *testing.T) *browser {
	t.Parallel()
	path, err := exec.LookPath("chromium")
	must(t, err)
	port := freePort(t)
	b := &browser{t: t, url: "http://127.0.0.1:" + port, server: startServer(t, "--http", port)}
	login, err := redis.ParseURL(b.server.url())
	must(t, err)
	b.redis = redis.NewClient(login)
	t.Cleanup(func() { _ = b.redis.Close() })

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(bounded(t), options...)
	b.ctx, _ = chromedp.NewContext(allocator)
	messages, watched := chromedp.Console(b.ctx), make(chan struct{})
	go func() {
		defer close(watched)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" || strings.Contains(m.Text, "404") {
				t.Errorf("the page reported: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		<-watched
	})
	b.do(chromedp.Navigate(b.url))
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

// until waits for an expression to be true.
func (b *browser) until(expression string) {
	b.t.Helper()
	poll := chromedp.Poll[bool]("Boolean("+expression+")", chromedp.WithPollingInterval(25*time.Millisecond))
	if _, err := chromedp.Run(b.ctx, poll); err != nil {
		page, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("waiting for %s: %v; the page says:\n%s", expression, err, page)
	}
}

func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
	}
}

func (b *browser) visit(page string) {
	b.t.Helper()
	b.until(fmt.Sprintf("location.hash = %q", "#/"+page))
}

// reachable selects elements in the dialog if one is open, as a user must.
const reachable = `(document.querySelector("dialog[open]") ?? document).querySelectorAll`

// click presses the first control whose text starts with label.
func (b *browser) click(label string) {
	b.t.Helper()
	control := fmt.Sprintf(`[...%s("a, button:enabled, summary")].find(e => e.textContent.trim().startsWith(%q))`, reachable, label)
	b.until(control)
	b.do(chromedp.Click(chromedp.JSPath(control)))
}

// fill types into the field of that name, in place of what it holds.
func (b *browser) fill(name, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`[...%s("[name=%s]")].some(field => (field.focus(), field.select(), true))`, reachable, name))
	b.do(chromedp.KeyEvent(text))
}

func (b *browser) signIn(user, password string) {
	b.t.Helper()
	b.fill("user", user)
	b.fill("password", password+"\r")
}

// signedIn opens the console as the default user, after running some commands.
func signedIn(t *testing.T, commands ...string) *browser {
	b := openConsole(t)
	for _, command := range commands {
		b.run(strings.Fields(command)...)
	}
	b.signIn("default", b.server.password)
	b.sees("Overview")
	return b
}

func (b *browser) run(words ...string) string {
	b.t.Helper()
	var args []any
	for _, word := range words {
		args = append(args, word)
	}
	reply, err := b.redis.Do(b.t.Context(), args...).Result()
	must(b.t, err)
	return fmt.Sprint(reply)
}

// stored checks what the server holds: the reply to a command has a part.
func (b *browser) stored(command, part string) {
	b.t.Helper()
	if reply := b.run(strings.Fields(command)...); !strings.Contains(reply, part) {
		b.t.Fatalf("%s gives %q, without %q", command, reply, part)
	}
}
