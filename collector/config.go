package collector

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/otelcol"

	"gitlab.com/gaugehouse/gaugehouse/collector/ingestexporter"
	"gitlab.com/gaugehouse/gaugehouse/collector/otlpreceiver"
)

// resolve turns the user's section into a whole, valid Collector configuration.
func resolve(ctx context.Context, section map[string]any, factories otelcol.Factories) (*otelcol.Config, error) {
	conf := confmap.NewFromStringMap(section)
	if err := errors.Join(refuseUnsupported(conf), addDefaults(conf)); err != nil {
		return nil, err
	}
	provider, err := otelcol.NewConfigProvider(otelcol.ConfigProviderSettings{
		ResolverSettings: confmap.ResolverSettings{
			URIs:          []string{sectionScheme + ":"},
			DefaultScheme: "env",
			ProviderFactories: []confmap.ProviderFactory{
				envprovider.NewFactory(),
				confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider {
					return sectionProvider(conf.ToStringMap())
				}),
			},
		},
	})
	if err != nil {
		return nil, err
	}
	resolved, err := provider.Get(ctx, factories)
	if err := errors.Join(err, provider.Shutdown(ctx)); err != nil {
		return nil, err
	}
	if err := errors.Join(confmap.Validate(resolved), refuseUnused(resolved)); err != nil {
		return nil, err
	}
	resolved.Receivers[component.NewID(otlpreceiver.Type)] = &otlpreceiver.Config{Decode: len(resolved.Processors) > 0}
	return resolved, nil
}

// refuseUnsupported explains the parts of a stock Collector's file that cannot work here.
func refuseUnsupported(conf *confmap.Conf) error {
	processors := slices.Collect(maps.Keys(mapAt(conf, "processors")))
	for pipeline := range mapAt(conf, "service::pipelines") {
		listed, _ := conf.Get("service::pipelines::" + pipeline + "::processors").([]any)
		for _, id := range listed {
			processors = append(processors, fmt.Sprint(id))
		}
	}
	for _, id := range processors {
		if kind, _, _ := strings.Cut(id, "/"); kind == "batch" {
			return fmt.Errorf("processor %q is not available: it would acknowledge points before they are on disk; "+
				"remove it, since Gaugehouse batches its own writes", id)
		}
	}
	for id := range mapAt(conf, "receivers") {
		if id != otlpreceiver.Type.String() || len(mapAt(conf, "receivers::"+id)) > 0 {
			return fmt.Errorf("receiver %q cannot be configured: the only receiver is %q, "+
				"and --otlp-http-listen and --otlp-grpc-listen set its addresses", id, otlpreceiver.Type)
		}
	}
	return nil
}

// addDefaults puts our receiver and exporter in each pipeline that names none.
// The default pipeline is added only if there is no other: beside the user's it
// would store what they filter out.
func addDefaults(conf *confmap.Conf) error {
	receiver, exporter := otlpreceiver.Type.String(), ingestexporter.Type.String()
	defaults := map[string]any{"receivers::" + receiver: map[string]any{}, "exporters::" + exporter: map[string]any{}}
	pipelines := mapAt(conf, "service::pipelines")
	if len(pipelines) == 0 {
		pipelines = map[string]any{"metrics": nil}
	}
	for id := range pipelines {
		defaults["service::pipelines::"+id+"::receivers"] = []any{receiver}
		defaults["service::pipelines::"+id+"::exporters"] = []any{exporter}
	}
	for key := range defaults {
		if conf.Get(key) != nil {
			delete(defaults, key)
		} else if err := checkParents(conf, key); err != nil {
			return err
		}
	}
	return conf.Merge(confmap.NewFromStringMap(defaults))
}

// checkParents keeps a default from silently replacing a list or scalar that stands where a map belongs.
func checkParents(conf *confmap.Conf, key string) error {
	path := strings.Split(key, confmap.KeyDelimiter)
	for n := 1; n < len(path); n++ {
		parent := strings.Join(path[:n], confmap.KeyDelimiter)
		if conf.Get(parent) != nil && mapAt(conf, parent) == nil {
			return fmt.Errorf("%s must be a map", parent)
		}
	}
	return nil
}

func refuseUnused(resolved *otelcol.Config) error {
	used := map[component.ID]bool{}
	for _, pipeline := range resolved.Service.Pipelines {
		for _, id := range pipeline.Processors {
			used[id] = true
		}
	}
	for id := range resolved.Processors {
		if !used[id] {
			return fmt.Errorf("processor %q is in no pipeline: list it under service::pipelines::metrics::processors, or remove it", id)
		}
	}
	return nil
}

func mapAt(conf *confmap.Conf, key string) map[string]any {
	found, _ := conf.Get(key).(map[string]any)
	return found
}

const sectionScheme = "section"

// sectionProvider hands the Collector a configuration that is already in memory.
type sectionProvider map[string]any

func (p sectionProvider) Retrieve(context.Context, string, confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrieved(map[string]any(p))
}

func (sectionProvider) Scheme() string { return sectionScheme }

func (sectionProvider) Shutdown(context.Context) error { return nil }
