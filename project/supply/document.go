package supply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"nopy/internal/jsonfile"
	"nopy/internal/textfile"
	"nopy/model/secret"
	"nopy/model/vars"
	"nopy/project/config"
)

// Documents holds what each command or pipe has given, so that none is read twice.
type Documents map[string]document

type document struct {
	json []byte
	err  error
}

// JSON returns the standard JSON that a source holds or prints.
func (s *Supply) JSON(ctx context.Context, source config.Source) ([]byte, error) {
	return s.document(ctx, source, func(string) {})
}

func (s *Supply) document(ctx context.Context, source config.Source, hide func(printed string)) ([]byte, error) {
	if source.Env != "" || isRegular(source.File) {
		return s.readJSON(ctx, source, hide)
	}
	id := strings.Join(append([]string{source.File, source.Dir}, source.Command...), "\x00")
	read, isKnown := s.Documents[id]
	if !isKnown {
		read.json, read.err = s.readJSON(ctx, source, hide)
		s.Documents[id] = read
	}
	return read.json, read.err
}

func (s *Supply) readJSON(ctx context.Context, source config.Source, hide func(printed string)) (text []byte, err error) {
	var raw string
	switch {
	case source.File != "":
		text, err = textfile.Read(source.File)
	case source.Env != "":
		raw, err = s.privateVariable(source.Env)
		text = []byte(raw)
	default:
		raw, err = s.run(ctx, source, hide)
		if err == nil {
			text, err = textfile.Decode(source.Name(), []byte(raw))
		}
	}
	if err != nil {
		return nil, err
	}
	return jsonfile.Strict(source.Name(), text)
}

// hideDeclared has the secrets masked that a JSON object holds.
func (s *Supply) hideDeclared(object string) {
	gjson.Parse(object).ForEach(func(key, value gjson.Result) bool {
		if s.declared[key.Str] {
			s.masker.AddValue(vars.FromJSON(value.Raw))
		}
		return true
	})
}

// sharedSecrets is what the source "*" has given.
type sharedSecrets struct {
	values vars.Values
	err    error
}

// HasShared reports whether the source "*" has been read without an error.
func (s *Supply) HasShared() bool { return s.shared != nil && s.shared.err == nil }

// FromShared returns what the source "*" has for a key, or "" if it has nothing. It reads the source once.
func (s *Supply) FromShared(ctx context.Context, key string) (vars.Value, error) {
	if s.shared == nil {
		s.readShared(ctx)
	}
	source, value := s.sources[config.AnySecret], s.shared.values[key]
	if s.shared.err != nil {
		return vars.Unknown, s.shared.err
	}
	if value == vars.Null || value == vars.Text("") {
		return vars.Unknown, fmt.Errorf("%s: cannot read the secret %s: it is empty in %s\ngive it a value there or take it out, or set %s", source.Place, key, source.Name(), secret.Variable(key))
	}
	return value, nil
}

// CheckSharedFile says what is wrong with the source "*", if that is a file that exists. Other sources may be out of reach until a deploy.
func (s *Supply) CheckSharedFile(ctx context.Context) error {
	if !isRegular(s.sources[config.AnySecret].File) {
		return nil
	}
	s.readShared(ctx)
	return s.shared.err
}

func (s *Supply) readShared(ctx context.Context) {
	source := s.sources[config.AnySecret]
	values, err := s.readObject(ctx, source)
	if err != nil {
		err = fmt.Errorf(`%s: cannot read the secrets of the source "*": %w`, source.Place, err)
	}
	s.shared = &sharedSecrets{values, err}
}

func (s *Supply) readObject(ctx context.Context, source config.Source) (vars.Values, error) {
	text, err := s.document(ctx, source, s.hideDeclared)
	if err != nil {
		return nil, err
	}
	s.hideDeclared(string(text))
	object, err := jsonfile.Parse(source.Name(), text)
	switch {
	case err != nil:
		return nil, err
	case !object.IsObject():
		return nil, errors.New(source.Name() + ` is no JSON object` + "\n" + `have it give {"KEY": "value"}`)
	case object.Get("sops", "mac") != nil:
		return nil, errors.New(source.Name() + " is still encrypted\n" + `read it with {"command": ["sops", "-d", "FILE"]}`)
	}
	return object.Values(), nil
}
