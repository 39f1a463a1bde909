package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/go-chi/chi/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"gitlab.com/gaugehouse/gaugehouse/api"
	"gitlab.com/gaugehouse/gaugehouse/internal/eval"
	"gitlab.com/gaugehouse/gaugehouse/internal/gatekeeper/adminapi"
	"gitlab.com/gaugehouse/gaugehouse/querysvc/formula"
)

var described = sync.OnceValues(func() (*openapi3.T, chi.Router) {
	document, err := openapi3.NewLoader().LoadFromData(api.OpenAPI)
	if err != nil {
		panic(err)
	}
	router := chi.NewRouter()
	for path, item := range document.Paths.Map() {
		for method := range item.Operations() {
			router.Method(method, path, http.NotFoundHandler())
		}
	}
	return document, router
})

// holdToOpenAPI checks each call that any test makes of a described route: the reply, and a request that was accepted.
func holdToOpenAPI(t *testing.T, request *http.Request, body []byte, reply response) {
	t.Helper()
	const slowBytes = 16 << 10
	document, router := described()
	path := router.Find(chi.NewRouteContext(), request.Method, request.URL.Path)
	if path == "" || len(reply.body)+len(body) > slowBytes {
		return
	}
	check := func(schema *openapi3.SchemaRef, text []byte, change func(any)) {
		var value any
		if assert.NoError(t, json.Unmarshal(text, &value)) {
			change(value)
			assert.NoError(t, schema.Value.VisitJSON(value), "%s %s", request.Method, path)
		}
	}
	operation := document.Paths.Value(path).GetOperation(request.Method)
	const yaml = "application/yaml"
	if taken := operation.RequestBody; taken != nil && reply.status < http.StatusBadRequest && (taken.Value.Content[yaml] == nil || request.Header.Get("Content-Type") != yaml) {
		check(operation.RequestBody.Value.Content.Get("application/json").Schema, body, dropNulls)
	}
	expected := operation.Responses.Value(strconv.Itoa(reply.status))
	if reply.status >= http.StatusBadRequest {
		expected = operation.Responses.Default()
	}
	if !assert.NotNil(t, expected, "%s %s gave %d", request.Method, path, reply.status) || expected.Value.Content == nil {
		return
	}
	kind := reply.header.Get("Content-Type")
	if media := expected.Value.Content.Get(kind); assert.NotNil(t, media, "%s %s gave %s", request.Method, path, kind) && kind == "application/json" {
		check(media.Schema, []byte(reply.body), func(any) {})
	}
}

func dropNulls(value any) {
	switch value := value.(type) {
	case object:
		maps.DeleteFunc(value, func(_ string, field any) bool {
			dropNulls(field)
			return field == nil
		})
	case []any:
		for _, element := range value {
			dropNulls(element)
		}
	}
}

func TestOpenAPI(t *testing.T) {
	t.Parallel()
	h := start(t)
	document, router := described()
	require.NoError(t, document.Validate(t.Context()))
	assert.Equal(t, string(api.OpenAPI), send(t, http.MethodGet, h.Addresses().HTTP+"/openapi.yaml", nil).body)

	routesOf := func(router chi.Routes) (routes []string) {
		require.NoError(t, chi.Walk(router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
			if strings.HasPrefix(pattern, "/query/") || strings.HasPrefix(pattern, adminapi.Prefix) {
				routes = append(routes, method+" "+pattern)
			}
			return nil
		}))
		return routes
	}
	assert.ElementsMatch(t, routesOf(h.Routers()[h.Addresses().HTTP]), routesOf(router))

	// An error lists what the parser allows in a place, and that must be what is described.
	schemas := document.Components.Schemas
	query := schemas["Query"].Value
	allowed := func(body string) []string {
		reply := h.ask(t, "a/b", []byte(strings.ReplaceAll(body, "FILTERS", `"filters":{"key":"k","operator":"exists"}`)))
		listed := regexp.MustCompile(`(?:the fields are ([\w, ]+)|is not one of ([\w ]+))`).FindStringSubmatch(reply.body)
		require.NotNil(t, listed, reply.body)
		return strings.Fields(strings.ReplaceAll(listed[1]+listed[2], ",", ""))
	}
	inQuery := func(fields string) string { return `{"queries":{"A":{FILTERS,` + fields + `}}}` }
	for body, schema := range map[string]*openapi3.Schema{
		`{"?":1}`:        schemas["SearchContext"].Value,
		inQuery(`"?":1`): query,
		`{"queries":{"A":{"expression":"B","?":1}}}`: schemas["Formula"].Value,
		inQuery(`"aggregation":{"?":1}`):             query.Properties["aggregation"].Value,
		inQuery(`"groupBy":{"?":1}`):                 query.Properties["groupBy"].Value,
		inQuery(`"functions":{"?":1}`):               schemas["Call"].Value,
		inQuery(`"having":{"?":1}`):                  schemas["Condition"].Value,
		inQuery(`"sortBy":{"?":1}`):                  schemas["Order"].Value,
	} {
		assert.ElementsMatch(t, allowed(body), slices.Collect(maps.Keys(schema.Properties)), body)
	}
	for body, schema := range map[string]*openapi3.SchemaRef{
		`{"queries":{"A":{"filters":{"key":"k","operator":"?"}}}}`: schemas["Leaf"].Value.Properties["operator"],
		inQuery(`"aggregation":{"function":"?"}`):                  query.Properties["aggregation"].Value.Properties["function"].Value.OneOf[0],
		inQuery(`"groupBy":{"function":"?"}`):                      query.Properties["groupBy"].Value.Properties["function"].Value.OneOf[0],
		inQuery(`"functions":{"name":"?"}`):                        schemas["Call"].Value.Properties["name"],
		inQuery(`"having":{"operator":"?"}`):                       schemas["Condition"].Value.Properties["operator"],
		inQuery(`"reduceTo":"?"`):                                  schemas["Reduction"],
	} {
		var own []string
		for _, value := range schema.Value.Enum {
			word := value.(string)
			assert.NotContains(t, h.ask(t, "a/b", []byte(strings.NewReplacer("?", word, "FILTERS", `"filters":{"key":"k","operator":"exists"}`).Replace(body))).body, "is not one of")
			if word != "latest" && regexp.MustCompile(`^[a-z]`).MatchString(word) {
				own = append(own, word)
			}
		}
		assert.ElementsMatch(t, allowed(body), own, body)
	}
}

func TestTheManualsQueries(t *testing.T) {
	t.Parallel()
	h := start(t)
	manual, err := os.ReadFile("../../docs/querying.md")
	require.NoError(t, err)
	examples := regexp.MustCompile("(?s)(?:```json\n|-d ')(\\{\\s*\"queries\".*?)(?:'\n|\n)```").FindAllSubmatch(manual, -1)
	require.Len(t, examples, 3)
	for _, example := range examples {
		reply := h.ask(t, "a/b", example[1])
		assert.Equal(t, http.StatusOK, reply.status, reply.body)
	}
	words := slices.Concat(formula.Functions(), slices.Collect(maps.Keys(eval.Transforms)), strings.Fields(strings.Trim(fmt.Sprint(eval.Operators), "[]")))
	for _, word := range words {
		assert.Regexp(t, "[` ]"+word+"[` ]", string(manual))
	}
}
