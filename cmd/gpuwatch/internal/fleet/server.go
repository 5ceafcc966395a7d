package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// queryTimeout is longer than Prometheus's default of two minutes, so that a server that gives up can say so.
const queryTimeout = 150 * time.Second

// longestMessage is how much is shown of what a server says.
const longestMessage = 300

// Server is a Prometheus, or anything with its query API.
type Server struct {
	api v1.API
	// name is its URL, without what may be secret.
	name string

	mu       sync.Mutex // guards warnings
	warnings map[string]bool
}

// NewServer does not connect yet. The address may have a user and a password. httpConfig is empty, or names a file in
// the format of promtool's --http.config.file.
func NewServer(address, httpConfig string) (*Server, error) {
	u, err := url.Parse(address)
	// A password with a slash in it would be taken for a port and a path. The parser's error quotes the address.
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("--prometheus takes a URL such as http://prometheus:9090, with any password percent-encoded")
	}
	settings := api.Config{Address: address}
	if httpConfig != "" {
		if settings.Client, err = clientOf(httpConfig); err != nil {
			return nil, fmt.Errorf("cannot use %s: %w", httpConfig, err)
		}
	}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	name := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return &Server{api: v1.NewAPI(client), name: name.String(), warnings: map[string]bool{}}, nil
}

var lineInError = regexp.MustCompile(`\bline \d+`)

// clientOf keeps the parser's errors to itself, since they quote the file.
func clientOf(httpConfig string) (*http.Client, error) {
	file, _, err := config.LoadHTTPConfigFile(httpConfig)
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, unread.Err
	} else if err != nil {
		return nil, fmt.Errorf("%s is not valid as promtool's --http.config.file, such as authorization: {credentials_file: /path/to/token}",
			cmp.Or(lineInError.FindString(err.Error()), "it"))
	}
	return config.NewClientFromConfig(*file, "gpuwatch")
}

// at evaluates a query at one time.
func (s *Server) at(ctx context.Context, promQL string, t time.Time) (model.Vector, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, _, err := s.api.Query(ctx, promQL, t)
	return result[model.Vector](s, value, warnings, err)
}

// over evaluates a query at each of the ticks.
func (s *Server) over(ctx context.Context, promQL string, t ticks) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, _, err := s.api.QueryRange(ctx, promQL, v1.Range{Start: t.first, End: t.last(), Step: t.step})
	return result[model.Matrix](s, value, warnings, err)
}

func result[T model.Value](s *Server, value model.Value, warnings v1.Warnings, err error) (T, error) {
	typed, expected := value.(T)
	if err == nil && !expected {
		err = &v1.Error{Type: v1.ErrBadResponse}
	}
	if err != nil {
		return typed, s.explain(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, warning := range warnings {
		s.warnings[device.Text(warning, longestMessage)] = true
	}
	return typed, nil
}

// notes returns the first few of the server's warnings. They are how Thanos and remote read tell of a partial answer.
func (s *Server) notes() (notes []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, warning := range slices.Sorted(maps.Keys(s.warnings))[:min(len(s.warnings), 3)] {
		notes = append(notes, fmt.Sprintf("Figures may be incomplete, since Prometheus warned: %s.", strings.TrimSuffix(warning, ".")))
	}
	return notes
}

// errTooLarge is for a query that may succeed over a shorter time.
var errTooLarge = errors.New("a query is over its limits")

// explain says what went wrong, and never quotes the address that was given.
func (s *Server) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	refusal, answered := errors.AsType[*v1.Error](err)
	if answered {
		refusal.Msg = device.Text(refusal.Msg, longestMessage)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in time", s.name)
	case !answered:
		return fmt.Errorf("no whole answer from %s: %w", s.name, err)
	case strings.Contains(refusal.Msg, "too many samples"):
		return fmt.Errorf("%s: %w: %s", s.name, errTooLarge, refusal.Msg)
	case strings.Contains(refusal.Msg+refusal.Detail, "query timed out"), strings.HasSuffix(refusal.Msg, ": 504"):
		return fmt.Errorf("%s: %w: it timed out", s.name, errTooLarge)
	case strings.HasSuffix(refusal.Msg, ": 401"), strings.HasSuffix(refusal.Msg, ": 403"):
		return fmt.Errorf("%s refuses access (%s): give credentials in the URL or with --prometheus-http-config", s.name, refusal.Msg)
	case refusal.Type == v1.ErrBadResponse, strings.HasSuffix(refusal.Msg, ": 404"):
		return fmt.Errorf("%s does not answer as a Prometheus does: give the URL that /api/v1/query is under", s.name)
	case refusal.Type == v1.ErrServer, strings.HasSuffix(refusal.Msg, ": 429"):
		return fmt.Errorf("%s cannot answer at present (%s)", s.name, refusal.Msg)
	}
	return fmt.Errorf("%s refuses a query: %s", s.name, refusal.Msg)
}
