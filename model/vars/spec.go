package vars

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Spec asks for a cube, as a dependency, a hook or a target does.
type Spec struct {
	Cube   string
	Params Values
	Options
}

// Options say where and when a request is met.
type Options struct {
	// On lists host patterns. Without any, the request is for the host of whoever asks.
	On []string
	// Parallel is how many of those hosts take their turn at once: a number, a share such as "25%", or "".
	Parallel string
	// IfChanged has the step run only if one that asked for it changed something.
	IfChanged bool
}

// ErrIfChanged refuses the option ifChanged where no step has run that could have changed anything.
var ErrIfChanged = errors.New("ifChanged works only in an after hook\nmove the request there, or take the option away")

var parallelPattern = regexp.MustCompile(`^([1-9]\d{0,8}|([1-9]\d?|100)%)$`)

// ReadOptions checks and reads the options of a request.
func ReadOptions(given Values) (options Options, err error) {
	for _, name := range given.Keys() {
		switch value := given[name]; name {
		case "on":
			options.On = value.Leaves()
			if !isTexts(value) || len(options.On) == 0 {
				return options, errors.New("on must be a host pattern or a list of them\nwrite on: \"web\"")
			}
		case "parallel":
			options.Parallel = value.Plain()
			if !parallelPattern.MatchString(options.Parallel) {
				return options, errors.New("parallel must be a whole number from 1, or a share of the hosts\nwrite parallel: 2 or parallel: \"25%\"")
			}
		case "ifChanged":
			options.IfChanged = value == "true"
			if value.Kind() != Boolean {
				return options, errors.New("ifChanged must be true or false")
			}
		default:
			return options, fmt.Errorf("there is no option %q\nthe options are on, parallel and ifChanged", name)
		}
	}
	if options.Parallel != "" && options.On == nil {
		return options, errors.New("parallel needs on\nsay which hosts take turns, or use --parallel")
	}
	return options, nil
}

func isTexts(value Value) bool {
	var texts []string
	return value.IsText() || json.Unmarshal([]byte(value), &texts) == nil
}

// Window returns how many of that many hosts take their turn at once, or 0 where the request does not say.
func (o Options) Window(hosts int) int {
	digits, isShare := strings.CutSuffix(o.Parallel, "%")
	number, _ := strconv.Atoi(digits)
	if isShare {
		return max(1, hosts*number/100)
	}
	return number
}
