package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"manetd/client"
	"manetd/internal/metrics"
	"manetd/internal/node"
)

// These tests hold docs/openapi.yaml to the code. internal/e2e holds it to a daemon's answers.

func description(t *testing.T) *openapi3.T {
	doc, err := openapi3.NewLoader().LoadFromFile("../../docs/openapi.yaml")
	if err == nil {
		err = doc.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestRoutesAndParametersAreThoseDescribed(t *testing.T) {
	noNode := func(func(*node.Node)) {}
	s := &Server{Do: noNode, Metrics: metrics.New(noNode)}
	socket, _ := s.Handlers()
	s.Do = func(func(*node.Node)) { panic("a handler ignored an unknown parameter: register it with plain") }

	undescribed := maps.Clone(s.patterns)
	for path, item := range description(t).Paths.Map() {
		for method, op := range item.Operations() {
			pattern := method + " " + path
			if delete(undescribed, pattern); !s.patterns[pattern] {
				t.Errorf("%s is described, but not served", pattern)
				continue
			}
			var described []string
			for _, p := range op.Parameters {
				described = append(described, p.Value.Name)
			}
			// The refusal of an unknown parameter lists the known ones.
			answer := httptest.NewRecorder()
			target := regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "0") + "?unknown=1"
			socket.ServeHTTP(answer, httptest.NewRequest(method, target, strings.NewReader("{}")))
			_, list, _ := strings.Cut(answer.Body.String(), " takes [")
			list, _, _ = strings.Cut(list, "]")
			if answer.Code != http.StatusBadRequest || !slices.Equal(slices.Sorted(strings.FieldsSeq(list)), slices.Sorted(slices.Values(described))) {
				t.Errorf("%s is described with %v, but says: %s", pattern, described, answer.Body)
			}
		}
	}
	for pattern := range undescribed {
		t.Errorf("%s is served, but not in docs/openapi.yaml", pattern)
	}
}

// bodies has the type of every schema that a request or an answer refers to itself.
var bodies = map[string]any{
	"Error": client.Error{}, "Status": client.Status{}, "Diagnosis": client.Diagnosis{}, "Members": client.Members{},
	"Backbone": client.Backbone{}, "Pong": client.Pong{}, "Topology": client.Topology{}, "Time": client.Time{},
	"LockEvent": client.LockEvent{}, "LockDefinition": client.LockDefinition{}, "LockListing": client.LockListing{},
	"LockHolders": client.LockHolders{}, "SlotService": client.SlotService{}, "Voters": client.Voters{},
	"Message": client.Message{}, "Place": client.Place{}, "Value": client.Value{}, "Query": client.Query{},
	"QueryResult": client.QueryResult{}, "Position": positionBody{}, "Battery": batteryBody{}, "Target": target{},
}

// Real answers leave out many fields, so the types are compared too.
func TestSchemasHaveTheFieldsOfTheirTypes(t *testing.T) {
	schemas := description(t).Components.Schemas
	compared := map[*openapi3.Schema]bool{}
	var compare func(where string, schema *openapi3.Schema, goType reflect.Type)
	compare = func(where string, schema *openapi3.Schema, goType reflect.Type) {
		compared[schema] = true
		if goType.Kind() == reflect.Pointer {
			goType = goType.Elem()
		}
		if want := jsonType(goType); strings.Join(schema.Type.Slice(), "") != want {
			t.Errorf("%s is described as %v, but is %q", where, schema.Type, want)
			return
		}
		switch {
		case schema.Type.Is("array"):
			compare(where+"[]", schema.Items.Value, goType.Elem())
		case goType.Kind() == reflect.Struct:
			left := maps.Clone(schema.Properties)
			for _, field := range reflect.VisibleFields(goType) {
				name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
				switch {
				case field.Anonymous || name == "-":
				case left[name] == nil:
					t.Errorf("%s.%s is not in docs/openapi.yaml", where, name)
				case options != "" && slices.Contains(schema.Required, name):
					t.Errorf("%s.%s is described as required, but may be left out", where, name)
				default:
					compare(where+"."+name, left[name].Value, field.Type)
				}
				delete(left, name)
			}
			for name := range left {
				t.Errorf("%s.%s is described, but %v lacks it", where, name, goType)
			}
		}
	}
	for name, value := range bodies {
		compare(name, schemas[name].Value, reflect.TypeOf(value))
	}
	for name, schema := range schemas {
		if schema.Value.Type.Is("object") && !compared[schema.Value] {
			t.Errorf("%s is compared with no type: add it to bodies", name)
		}
	}
}

func jsonType(t reflect.Type) string {
	switch value := reflect.Zero(t); {
	case t == reflect.TypeFor[json.RawMessage]():
		return ""
	case t == reflect.TypeFor[[]byte]() || t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Bool:
		return "boolean"
	case value.CanInt() || value.CanUint():
		return "integer"
	case value.CanFloat():
		return "number"
	case t.Kind() == reflect.Slice:
		return "array"
	}
	return "object"
}
