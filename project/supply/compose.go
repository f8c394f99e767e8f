package supply

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/sirupsen/logrus"
)

// unsetMark stands in a value for a name that is unset and has no fallback. It is no character of any text.
const unsetMark = "\uFDD0"

// composeLog guards the process's logrus logger. Only there does Compose's reader tell of such a name, which it takes for empty.
var composeLog sync.Mutex

// onWarning is a logrus hook.
type onWarning func()

func (onWarning) Levels() []logrus.Level { return []logrus.Level{logrus.WarnLevel} }

func (f onWarning) Fire(*logrus.Entry) error {
	f()
	return nil
}

// parseDotenv reads a file with Compose's reader. A name means the environment's variable, else an earlier line, else an earlier file.
// After a warning it reads the file again, and answers the look-up that was warned of with unsetMark. That shows which keys it spoils.
func parseDotenv(text string, environment, earlierFiles dotenv.LookupFn) (map[string]string, error) {
	composeLog.Lock()
	defer composeLog.Unlock()
	logrus.SetOutput(io.Discard)
	unset := map[int]bool{}
	for {
		values := map[string]string{}
		lookUps, warned := 0, false
		logrus.StandardLogger().ReplaceHooks(logrus.LevelHooks{})
		logrus.AddHook(onWarning(func() {
			if !warned {
				unset[lookUps] = true
				warned = true
			}
		}))
		err := dotenv.ParseWithFormat(strings.NewReader(text+"\n"), "", values, func(name string) (string, bool) {
			lookUps++
			if unset[lookUps] {
				return unsetMark, true
			}
			if value, isSet := environment(name); isSet {
				return value, true
			}
			if value, isSet := values[name]; isSet {
				return value, true
			}
			return earlierFiles(name)
		}, dotenv.DotEnv)
		if !warned {
			return values, err
		}
	}
}

// explainDotenv words an error of the reader anew, since its own words quote the line, which may hold a secret.
func explainDotenv(path string, err error) error {
	if missing, isMissing := errors.AsType[*template.MissingRequiredError](err); isMissing {
		return fmt.Errorf("%s: the file requires a value for %s\nset it in the environment, or on an earlier line", path, missing.Variable)
	}
	if errors.As(err, new(*template.InvalidTemplateError)) {
		return fmt.Errorf("%s: a value has a ${ that starts no ${NAME} or ${NAME:-fallback}\nput the value in single quotes to keep it as it is", path)
	}
	if line := regexp.MustCompile(`line (\d+):`).FindStringSubmatch(err.Error()); line != nil && !strings.Contains(err.Error(), "unterminated quoted value") {
		return fmt.Errorf("%s:%s: the line is no assignment\nwrite KEY=value or KEY='value', with letters, digits and _ in the key", path, line[1])
	}
	return fmt.Errorf("%s: a quote is never closed\nclose it, or put the whole value in quotes of the other kind", path)
}
