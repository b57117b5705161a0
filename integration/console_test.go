package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestConsoleSignsInAsAnACLUser(t *testing.T) {
	b := openConsole(t)
	b.run("XADD", "mine", "*", "a", "b")
	b.run("XADD", "private", "*", "a", "b")
	b.run("ACL", "SETUSER", "zoë", "on", ">pässword", "%R~mine", "+@read", "+@write")
	b.signIn("zoë", "guess")
	b.sees("Wrong user name or password.")
	b.signIn("zoë", "pässword")
	b.sees("zoë", "mine", "Your user lacks a right")
	b.until(`!document.body.innerText.includes("private")`)

	b.click("mine")
	b.sees("Newest first")
	b.click("Send a message")
	b.click("Send")
	b.sees("NOPERM")
	b.stored("XLEN mine", "1")
	b.do(chromedp.KeyEvent(kb.Escape))

	b.run("ACL", "DELUSER", "zoë")
	b.sees("Sign in to millrace")
	b.signIn("default", b.server.password)
	b.click("Sign out")
	b.sees("Sign in to millrace")
}

func TestConsoleSendsFromTheEmptyState(t *testing.T) {
	b := signedIn(t)
	b.sees("No queues yet")
	b.click("Send a message")
	b.fill("key", "jöbs")
	b.fill("value", `{"id":12345678901234567890,"tags":[]}`)
	b.click("Send")
	b.sees("Sent as")
	b.stored("XRANGE jöbs - +", `[data {"id":12345678901234567890,"tags":[]}]`)
	b.until(`document.querySelectorAll(".plot canvas").length === 5`)

	b.click("jöbs")
	b.sees("Newest first")
	b.run("XADD", "jöbs", "9999999999999-0", "data", `{"id":12345678901234567890,"tags":[]}`)
	b.click("9999999999999-0") // the tail has brought it
	b.until(`document.querySelector("pre")?.textContent === '{\n  "id": 12345678901234567890,\n  "tags": []\n}'`)

	b.click("Send a message")
	b.fill("value", `\xff`)
	b.fill("delay", "3600")
	b.do(chromedp.Click(chromedp.CSS("[name=escapes]")))
	b.click("Send")
	b.sees("Scheduled as")
	b.stored("XSCHEDULED jöbs", "[data \xff]")
	b.click("Scheduled")
	b.click("Cancel")
	b.sees("This cannot be undone")
	b.stored("XSCHEDULED jöbs", "data")
	b.click("Cancel the entry")
	b.sees("Nothing is scheduled")
}

func TestConsoleUnsticksAGroup(t *testing.T) {
	b := signedIn(t, "XGROUP CREATE jobs workers 0 MKSTREAM", "XADD jobs 1-0 task first", "XADD jobs 2-0 task second", "XADD jobs 3-0 task poison")
	b.sees("no consumers")
	b.click("jobs")
	b.click("workers")
	b.sees("The group has work but no consumer", "Lag 3")

	b.click("Settings")
	b.click("Edit settings")
	b.fill("maxdeliveries", "3\r")
	b.sees("MAXDELIVERIES needs REDELIVER and DEADLETTER")
	b.fill("redeliver", "600000")
	b.fill("deadletter", "dead\r")
	b.sees("Redeliver after 10m")
	b.stored("XGROUP CONFIG jobs workers", "maxdeliveries:3")

	b.stored("XREADGROUP GROUP workers w1 STREAMS jobs >", "poison")
	b.stored("XNACK jobs workers FATAL IDS 1 3-0", "1")
	b.click("Pending")
	b.click("1-0")
	b.sees("task first")
	b.click("Close")
	b.click("Acknowledge")
	b.click("Back")
	b.stored("XPENDING jobs workers", "[2 1-0 2-0")
	b.click("Acknowledge")
	b.click("Acknowledge")
	b.sees("Entry acknowledged", "Pending 1 not")
	b.until(`document.querySelectorAll("tbody tr").length === 1`)
	b.click("Release")
	b.sees("Entry released")
	b.stored("XREADGROUP GROUP workers w2 STREAMS jobs >", "[[2-0 [task second]]]")

	b.click("Dead letters")
	b.sees("task poison")
	b.click("Redrive")
	b.click("Redrive")
	b.sees("Redrove 1 letter.", "No dead letters")
	b.stored("XREADGROUP GROUP workers w2 STREAMS jobs >", "[[3-0 [task poison]]]")
	b.click("Consumers")
	b.sees("w2 2")

	b.visit("queue?key=jobs&tab=settings")
	b.sees("Maximum age")
	b.click("Edit settings")
	b.fill("maxage", "1000\r")
	b.sees("Save again to confirm")
	b.stored("XLEN jobs", "3")
	b.click("Save")
	b.sees("Maximum age 1s")
	b.stored("XLEN jobs", "2")
}

func TestConsoleKeepsUsersTextAsText(t *testing.T) {
	const markup = `<img/src=x/onerror=alert(1)>`
	const name, shown = markup + "\xff&=#%", markup + `\xff&=#%`
	b := signedIn(t, "CONFIG SET slowlog-log-slower-than 0", "CLIENT SETNAME "+markup,
		"XADD "+name+" 1-0 "+markup+" "+markup+" blob \x00\xfe\xff long "+strings.Repeat("é", 50_000),
		"XGROUP CREATE "+name+" "+name+" 0", "XREADGROUP GROUP "+name+" "+name+" STREAMS "+name+" >")
	isText := func(texts ...string) {
		t.Helper()
		b.sees(texts...)
		b.until(`!document.querySelector("main img, dialog img")`)
	}
	isText(shown)
	b.click(shown)
	b.sees("Consumer groups")
	b.click(shown)
	b.click("1-0")
	isText(markup+" "+markup, "00 fe ff", "Binary, 3 B", "Text, 100 kB; this is its start")
	b.click("Close")
	b.click("Acknowledge")
	isText(shown + " will never")
	b.click("Acknowledge")
	b.sees("Nothing is pending")

	b.click("Clients")
	isText(markup + " 127.0.0.1")
	b.click("Slow log")
	isText("slowlog-log-slower-than. Newest", "XACK "+shown)

	b.click("Channels")
	b.fill("channel", "<*\r")
	b.sees("Listening")
	b.stored("PUBLISH "+name+" "+markup, "1")
	isText(shown, " "+markup)
	b.click("Publish")
	b.fill("channel", "<b>")
	b.fill("value", "hello")
	b.click("Publish")
	isText("Published to 1 subscriber.", "hello")
}

func TestConsolePagesByKeyboardAndOnAPhone(t *testing.T) {
	b := signedIn(t, "XGROUP CREATE jobs workers 0 MKSTREAM", "XADD jobs * a "+strings.Repeat("x", 500), "XREADGROUP GROUP workers w STREAMS jobs >")
	b.run("EVAL", "for i = 1, 120 do redis.call('RPUSH', 'list:' .. i, 'x') redis.call('RPUSH', 'long', 'item-' .. i) end return 1", "0")
	b.click("Queues")
	b.sees("1–50 of 122")
	b.click("Next")
	b.sees("51–100 of 122")
	b.do(chromedp.KeyEvent("/"))
	b.until(`document.activeElement.type === "search" && !document.activeElement.select()`) // chromedp types the slash regardless
	b.do(chromedp.KeyEvent("ONG"))
	b.sees("1–1 of 1")
	b.do(chromedp.Focus(chromedp.CSS("th:nth-child(8) a")), chromedp.KeyEvent("\t\r"))
	b.sees("#0 item-1 ", "#24 item-25")
	b.click("Next")
	b.sees("#25 item-26")
	b.click("From the tail")
	b.sees("#-1 item-120 #-2 item-119")

	const background = "getComputedStyle(document.body).backgroundColor"
	before, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](background))
	must(t, err)
	b.do(chromedp.Click(chromedp.CSS("[aria-label^=Switch]")), chromedp.EmulateViewport(360, 740), chromedp.Reload())
	b.sees("item-1")
	b.until(fmt.Sprintf("%s !== %q", background, before))
	for page, text := range map[string]string{
		"overview": "jobs", "queues": "of 122", "queue?key=jobs&tab=messages": "xxx", "group?key=jobs&group=workers": "Release",
		"channels": "No subscribers", "clients": "apart from", "slowlog": "Newest first",
	} {
		b.visit(page)
		b.sees(text)
		b.until("document.documentElement.scrollWidth <= 360")
	}

	b.visit("queues")
	b.sees("of 122")
	b.server.kill()
	b.sees("The server does not answer")
	b.server.start()
	b.sees("Sign in to millrace")
}
