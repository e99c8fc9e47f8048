package sim

import (
	"context"
	"io"
	"log/slog"
	"strconv"
	"time"
)

// TextLog returns a handler for Options.Log that writes the true time in seconds.
func TextLog(w io.Writer, level slog.Level) slog.Handler {
	inSeconds := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key != slog.TimeKey || a.Value.Kind() != slog.KindTime {
			return a
		}
		since := time.Duration(a.Value.Time().UnixNano() - Epoch)
		return slog.String("t", strconv.FormatFloat(since.Seconds(), 'f', 6, 64))
	}
	return slog.NewTextHandler(w, &slog.HandlerOptions{Level: level, ReplaceAttr: inSeconds})
}

// Logger writes to Options.Log with the true time.
func (s *Sim) Logger() *slog.Logger {
	if s.opts.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(virtualTime{s.opts.Log, s})
}

// virtualTime puts the true time in place of the wall clock's.
type virtualTime struct {
	slog.Handler
	sim *Sim
}

func (v virtualTime) Handle(ctx context.Context, r slog.Record) error {
	r.Time = time.Unix(0, Epoch+int64(v.sim.now)).UTC()
	return v.Handler.Handle(ctx, r)
}

func (v virtualTime) WithAttrs(attrs []slog.Attr) slog.Handler {
	return virtualTime{v.Handler.WithAttrs(attrs), v.sim}
}

func (v virtualTime) WithGroup(name string) slog.Handler {
	return virtualTime{v.Handler.WithGroup(name), v.sim}
}
