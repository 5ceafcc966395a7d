package main

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// progressLine says how far a long query has come: in place on a terminal, and otherwise in a line now and then.
type progressLine struct {
	out io.Writer

	mu    sync.Mutex // guards all following fields
	shown time.Time
	drawn bool
}

func (p *progressLine) show(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	text, waited := fmt.Sprintf("asking Prometheus: %d of %d", done, total), time.Since(p.shown)
	if isTerminal(p.out) && waited > 250*time.Millisecond {
		_, _ = fmt.Fprint(p.out, "\rgpuwatch: ", text, "\x1b[K") // the report does not depend on it
		p.shown, p.drawn = time.Now(), true
	} else if waited > 2*time.Second {
		warn(p.out, text)
		p.shown = time.Now()
	}
}

func (p *progressLine) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.drawn {
		_, _ = fmt.Fprint(p.out, "\r\x1b[K") // the report does not depend on it
	}
}
