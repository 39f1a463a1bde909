package promapi

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper"
	"gitlab.com/gaugehouse/gaugehouse/schema"
)

// Rules supplies the data of the calls about rules.
type Rules interface {
	// Rules takes the selectors of match[], of which a rule must pass one. It fails only for a bad parameter.
	Rules(grant gatekeeper.Grant, form url.Values, selectors [][]*labels.Matcher) (any, error)
	Alerts(grant gatekeeper.Grant) any
}

func (a *API) rules(c *call) (any, error) {
	selectors, err := c.selectors()
	if err != nil {
		return nil, err
	}
	data, err := a.Rules.Rules(c.grant, c.request.Form, selectors)
	if err != nil {
		return nil, badData{err}
	}
	return data, nil
}

func (a *API) alerts(c *call) (any, error) { return a.Rules.Alerts(c.grant), nil }

// Instant answers a rule's query just as it would a call of /query. A scalar is one sample without labels.
func (a *API) Instant(ctx context.Context, project schema.Project, expression string, at time.Time) (promql.Vector, error) {
	form := url.Values{"query": {expression}, "time": {at.Format(time.RFC3339Nano)}}
	c := &call{api: a, request: &http.Request{Form: form}, ctx: ctx, grant: gatekeeper.Grant{Caller: "rule", Projects: []schema.Project{project}}, isRule: true}
	defer c.finish()
	data, err := a.query(c)
	if err != nil {
		return nil, c.turn.Explain(err)
	}
	switch data := data.(type) {
	case promql.Vector:
		return data, nil
	case promql.Scalar:
		return promql.Vector{{T: data.T, F: data.V}}, nil
	}
	return nil, errors.New("the result is neither an instant vector nor a scalar")
}
