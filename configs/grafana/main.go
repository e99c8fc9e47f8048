// Command grafana writes the dashboard, manetd.json, from panels.toml.
package main

//go:generate go run .

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

//go:embed panels.toml
var panelsTOML string

type row struct {
	Title string
	Panel []panel
}

type panel struct {
	Title, Help, Type, Unit string
	Quantiles               string
	Query                   map[string]string // by legend
}

// object is a piece of Grafana's JSON model.
type object = map[string]any

// Sizes on Grafana's grid.
const (
	gridWidth   = 24
	panelWidth  = 8
	panelHeight = 7
)

var (
	datasource = object{"type": "prometheus", "uid": "${datasource}"}
	shorthand  = strings.NewReplacer("{@}", `{job="$job", instance=~"$node"}`, "[@]", "[$__rate_interval]")
)

func main() {
	text, err := render()
	if err == nil {
		err = os.WriteFile("manetd.json", text, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func render() ([]byte, error) {
	var file struct{ Row []row }
	if err := toml.NewDecoder(strings.NewReader(panelsTOML)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, fmt.Errorf("panels.toml: %w", err)
	}
	node := labelVariable("node", `label_values(up{job="$job"}, instance)`)
	maps.Copy(node, object{"multi": true, "includeAll": true, "allValue": ".*", "current": object{"text": "All", "value": "$__all"}})
	text, err := json.MarshalIndent(object{
		"uid": "manetd", "title": "manetd", "schemaVersion": 39, "refresh": "1m", "graphTooltip": 1,
		"time": object{"from": "now-3h", "to": "now"},
		"templating": object{"list": []object{
			{"name": "datasource", "type": "datasource", "query": "prometheus"},
			labelVariable("job", "label_values(manetd_build_info, job)"),
			node,
		}},
		"panels": layOut(file.Row),
	}, "", " ")
	return append(text, '\n'), err
}

func labelVariable(name, query string) object {
	const onTimeRangeChange, alphabetical = 2, 1
	return object{"name": name, "type": "query", "datasource": datasource, "query": query, "refresh": onTimeRangeChange, "sort": alphabetical}
}

func layOut(rows []row) (placed []object) {
	place := func(o object, x, y, w, h int) {
		o["id"], o["gridPos"] = len(placed)+1, object{"x": x, "y": y, "w": w, "h": h}
		placed = append(placed, o)
	}
	y := 0
	for _, r := range rows {
		place(object{"type": "row", "title": r.Title, "collapsed": false}, 0, y, gridWidth, 1)
		y++
		for line := range slices.Chunk(r.Panel, gridWidth/panelWidth) {
			width := gridWidth / len(line)
			for i, p := range line {
				place(p.model(), i*width, y, width, panelHeight)
			}
			y += panelHeight
		}
	}
	return placed
}

func (p panel) model() object {
	var targets []object
	add := func(legend, query string) {
		// The interval tells Grafana how seldom a mesh is scraped, so that a rate's window spans several scrapes.
		targets = append(targets, object{"refId": string(rune('A' + len(targets))), "legendFormat": legend, "expr": shorthand.Replace(query), "interval": "1m"})
	}
	if p.Quantiles != "" {
		for _, percent := range []int{50, 90, 99} {
			add(fmt.Sprint("p", percent), fmt.Sprintf("histogram_quantile(0.%d, sum by (le) (rate(%s_bucket{@}[@])))", percent, p.Quantiles))
		}
	}
	for _, legend := range slices.Sorted(maps.Keys(p.Query)) {
		add(legend, p.Query[legend])
	}
	model := object{
		"type": cmp.Or(p.Type, "timeseries"), "title": p.Title, "description": p.Help, "datasource": datasource, "targets": targets,
		"fieldConfig": object{"defaults": object{"unit": p.Unit, "color": object{"mode": "palette-classic"}}},
	}
	if p.Type == "stat" {
		model["options"] = object{"textMode": "value_and_name", "reduceOptions": object{"calcs": []string{"last"}}}
	}
	return model
}
