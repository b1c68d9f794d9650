package keypath

import (
	"bytes"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Model is the pattern for a MuJoCo model, which stands for its file and all that this includes or loads.
const Model = ":mujoco"

// modelFiles returns a model's file, and then those that it refers to, however indirectly.
func modelFiles(main string) []string {
	files, assetDirs := []string{main}, []string{""}
	type reference struct{ name, from string }
	var assets []reference
	add := func(r reference, dirs []string) {
		if file, found := findBeside(r.name, dirs, main, r.from); found && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	for i := 0; i < len(files); i++ {
		for _, element := range elements(files[i]) {
			for _, attribute := range element.Attr {
				switch tag, name := element.Name.Local, attribute.Name.Local; {
				case tag == "compiler" && strings.HasSuffix(name, "dir"):
					assetDirs = slices.Insert(assetDirs, 0, attribute.Value)
				case !strings.HasPrefix(name, "file"):
				case tag == "include" || tag == "model":
					add(reference{attribute.Value, files[i]}, []string{""})
				default:
					assets = append(assets, reference{attribute.Value, files[i]})
				}
			}
		}
	}
	// Any of the files may say where the assets are.
	for _, asset := range assets {
		add(asset, assetDirs)
	}
	return files
}

// findBeside looks for a file in some folders, which are relative to each of the referrers in turn.
func findBeside(name string, dirs []string, referrers ...string) (file string, found bool) {
	for _, referrer := range referrers {
		for _, dir := range dirs {
			if file = resolve(resolve(filepath.Dir(referrer), dir), name); Exists(file, "") {
				return file, true
			}
		}
	}
	return "", false
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

var comments = regexp.MustCompile(`(?s)<!--.*?-->`)

// elements returns those of an XML file as far as it can be read. MuJoCo explains what is wrong with it.
func elements(path string) (all []xml.StartElement) {
	text, _ := os.ReadFile(path)
	text = comments.ReplaceAll(text, nil) // MuJoCo allows "--" in them, and Go does not.
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		token, err := decoder.RawToken()
		if err != nil {
			return all
		}
		if element, is := token.(xml.StartElement); is {
			all = append(all, element)
		}
	}
}
