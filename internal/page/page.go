// Package page writes web pages that are one file and load nothing. A page's
// script builds it from data, which is never read as markup, and the page's own
// policy forbids every other script.
//
// It does without html/template, which would cost the daemon megabytes.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"io/fs"
	"path"
	"strings"
)

//go:embed assets third_party
var files embed.FS

// Assets are the styles and scripts of a part of a page.
type Assets struct {
	From  fs.FS
	Names []string // of .css files, .js files and licences, in order
}

// Write writes a page. The scripts share one scope, in which they find the data
// as `data`, and the helpers of assets/dom.js.
func Write[T any](w io.Writer, title string, data T, parts ...Assets) error {
	encoded, err := json.Marshal(data) // which escapes <, so that no text can end the element
	if err != nil {
		return err
	}
	style, script, err := bundle(append([]Assets{{files, []string{"assets/page.css", "assets/dom.js"}}}, parts...))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '%s'; script-src '%s'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>%s</title>
<style>%s</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/json">%s</script>
<script>%s</script>
`, digest(style), digest(script), html.EscapeString(title), style, encoded, script)
	return err
}

func bundle(parts []Assets) (style, script string, err error) {
	var styles, scripts strings.Builder
	for _, part := range parts {
		for _, name := range part.Names {
			text, err := fs.ReadFile(part.From, name)
			if err != nil {
				return "", "", err
			}
			switch path.Ext(name) {
			case ".css":
				fmt.Fprintf(&styles, "%s\n", text)
			case ".js":
				fmt.Fprintf(&scripts, "%s;\n", text)
			default:
				fmt.Fprintf(&scripts, "/*\n%s*/\n", text)
			}
		}
	}
	return styles.String(), scripts.String(), nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
