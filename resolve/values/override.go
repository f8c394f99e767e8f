package values

import (
	"slices"
	"strings"

	"nopy/project/catalog"
)

// Override is KEY=value or CUBE.KEY=value from the command line.
type Override struct {
	Name, Text string
	// Cube and Key are the parts of the name. Scoped sets them.
	Cube, Key string
}

// Scoped splits each override's name, and puts first those that win: the ones for one cube.
func Scoped(overrides []Override, cubes catalog.Catalog) []Override {
	var scoped, general []Override
	for _, override := range overrides {
		dot := strings.LastIndex(override.Name, ".")
		if dot >= 0 && cubes[override.Name[:dot]] != nil {
			override.Cube, override.Key = override.Name[:dot], override.Name[dot+1:]
			scoped = append(scoped, override)
		} else {
			override.Key = override.Name
			general = append(general, override)
		}
	}
	return slices.Concat(scoped, general)
}

// Reaches reports whether the override is for that key of that cube.
func (o Override) Reaches(cubeID, key string) bool {
	return o.Key == key && (o.Cube == "" || o.Cube == cubeID)
}
