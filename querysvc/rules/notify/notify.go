// Package notify sends alerts to Alertmanagers.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	commonconfig "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/discovery/targetgroup"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/notifier"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// ProjectLabel is on every alert that is sent. No rule or series can set it, so
// no project can fire or resolve another's alerts.
const ProjectLabel = "gaugehouse_project"

const (
	// queueLength is for each project and Alertmanager.
	queueLength  = 20_000
	drainTimeout = 3 * time.Second
)

// Sender gives each project its own queues, so that one's flood drops no other's alerts.
type Sender struct {
	alertmanagers []*url.URL
	logger        *slog.Logger
	requests      *prometheus.CounterVec

	// draining ends when a Close has waited long enough.
	draining context.Context
	giveUp   context.CancelFunc
	running  sync.WaitGroup

	mutex    sync.Mutex
	projects map[schema.Project]*notifier.Manager
}

// New returns a sender to all of the Alertmanagers, of which there may be none.
func New(alertmanagers []*url.URL, logger *slog.Logger, registerer prometheus.Registerer) *Sender {
	s := &Sender{alertmanagers: alertmanagers, logger: logger, projects: map[schema.Project]*notifier.Manager{}}
	s.draining, s.giveUp = context.WithCancel(context.Background())
	s.requests = promauto.With(registerer).NewCounterVec(prometheus.CounterOpts{
		Name: "gaugehouse_alertmanager_requests_total", Help: "Batches of alerts sent to an Alertmanager, by outcome.",
	}, []string{"outcome"})
	s.requests.WithLabelValues("ok")
	s.requests.WithLabelValues("failed")
	return s
}

// Send queues alerts, which it then owns. It does not wait for the network.
func (s *Sender) Send(project schema.Project, alerts ...*notifier.Alert) {
	if len(s.alertmanagers) == 0 || len(alerts) == 0 {
		return
	}
	manager, err := s.managerOf(project)
	if err != nil {
		s.logger.Error("alerts could not be sent", "project", project.String(), "error", err)
		return
	}
	for _, alert := range alerts {
		alert.Labels = labels.NewBuilder(alert.Labels).Set(ProjectLabel, project.String()).Labels()
	}
	manager.Send(alerts...)
}

func (s *Sender) managerOf(project schema.Project) (*notifier.Manager, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if manager := s.projects[project]; manager != nil {
		return manager, nil
	}
	manager := notifier.NewManager(&notifier.Options{
		QueueCapacity: queueLength, DrainOnShutdown: true,
		Do: func(ctx context.Context, client *http.Client, request *http.Request) (*http.Response, error) {
			// An Alertmanager with tenants of its own, such as Mimir's, allows no slash here.
			request.Header.Set(gatekeeper.ProjectHeader, string(project.Tenant))
			return s.do(ctx, client, request)
		},
	}, model.UTF8Validation, s.logger.With("project", project.String()))
	settings, targets := s.configuration()
	if err := manager.ApplyConfig(settings); err != nil {
		return nil, err
	}
	updates := make(chan map[string][]*targetgroup.Group)
	s.running.Go(func() { manager.Run(updates) })
	updates <- targets
	updates <- nil // Once this is taken, the targets are in use.
	s.projects[project] = manager
	return manager, nil
}

func (s *Sender) configuration() (*config.Config, map[string][]*targetgroup.Group) {
	var all config.AlertmanagerConfigs
	hosts := map[*config.AlertmanagerConfig]string{}
	for _, address := range s.alertmanagers {
		one := config.DefaultAlertmanagerConfig
		one.Scheme, one.PathPrefix = address.Scheme, address.Path
		if user := address.User; user != nil {
			password, _ := user.Password()
			one.HTTPClientConfig.BasicAuth = &commonconfig.BasicAuth{Username: user.Username(), Password: commonconfig.Secret(password)}
		}
		all, hosts[&one] = append(all, &one), address.Host
	}
	targets := map[string][]*targetgroup.Group{}
	for key, one := range all.ToMap() {
		targets[key] = []*targetgroup.Group{{Targets: []model.LabelSet{{model.AddressLabel: model.LabelValue(hosts[one])}}}}
	}
	return &config.Config{AlertingConfig: config.AlertingConfig{AlertmanagerConfigs: all}}, targets
}

func (s *Sender) do(ctx context.Context, client *http.Client, request *http.Request) (*http.Response, error) {
	if s.draining.Err() != nil {
		return nil, errors.New("the server is stopping")
	}
	// The caller ends ctx once it has read the response.
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.draining, cancel)
	defer stop()
	response, err := client.Do(request.WithContext(ctx))
	outcome := "ok"
	if err != nil || response.StatusCode/100 != 2 {
		outcome = "failed"
	}
	s.requests.WithLabelValues(outcome).Inc()
	return response, err
}

// Close sends what is queued, for a short while. No Send may follow.
func (s *Sender) Close() {
	defer time.AfterFunc(drainTimeout, s.giveUp).Stop()
	for _, manager := range s.projects {
		manager.Stop()
	}
	s.running.Wait()
}
