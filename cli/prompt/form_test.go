package prompt

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"nopy/model/vars"
)

func ask(key string, kind vars.Kind, current vars.Value) vars.Question {
	return vars.Question{Field: vars.Field{Key: key, Kinds: []vars.Kind{kind}}, Current: current, Origin: "default"}
}

func optional(q vars.Question) vars.Question { q.Optional = true; return q }

func asSecret(q vars.Question) vars.Question { q.Secret = true; return q }

func oneOf(q vars.Question, choices ...vars.Value) vars.Question { q.Choices = choices; return q }

func numeric(q vars.Question) vars.Question {
	q.Validate = func(text string) error {
		if _, err := strconv.Atoi(text); err != nil {
			return errors.New("not-a-number")
		}
		return nil
	}
	return q
}

func fill(p *person, questions []vars.Question, script ...string) (map[string]string, error) {
	p.t.Helper()
	return converse(p, func(t *Terminal) (map[string]string, error) {
		return t.Form(p.t.Context(), vars.Form{Title: "Shop", Questions: questions})
	}, append([]string{"Shop"}, script...)...)
}

func TestOneQuestion(t *testing.T) {
	const key = "-----BEGIN KEY-----\nabc\n\tdef\n-----END KEY-----\n"
	long := "ssh-rsa " + strings.Repeat("AAAAB3Nza", 1000)
	wide := strings.Repeat("é日本😀", 2000)
	for name, c := range map[string]struct {
		question vars.Question
		script   []string
		want     string
	}{
		"edited text":           {ask("K", vars.String, `"shop"`), []string{"s" + enter}, "shops"},
		"emptied text":          {ask("K", vars.String, `"shop"`), []string{wipe + enter}, ""},
		"edit keeps breaks":     {ask("K", vars.String, vars.Text("a\r\n\tb")), []string{"c" + enter}, "a\r\n\tbc"},
		"array":                 {ask("K", vars.Array, `["a"]`), []string{left + `,"b"` + enter}, `["a","b"]`},
		"toggle":                {ask("K", vars.Boolean, "true"), []string{"n" + enter}, "false"},
		"optional boolean":      {optional(ask("K", vars.Boolean, "")), []string{down + down + enter}, "false"},
		"choice":                {oneOf(ask("K", vars.String, `"b"`), `"a"`, `"b"`, `"c"`), []string{down + enter}, "c"},
		"required text":         {ask("K", vars.String, ""), []string{enter, "value", "x" + enter}, "x"},
		"required boolean":      {ask("K", vars.Boolean, ""), []string{enter, "value", down + enter}, "true"},
		"required choice":       {oneOf(ask("K", vars.Number, ""), "1", "2"), []string{enter, "value", down + enter}, "1"},
		"required secret":       {asSecret(ask("K", vars.String, "")), []string{enter, "value", "x" + enter}, "x"},
		"rejected answer":       {numeric(ask("K", vars.Number, "80")), []string{"x" + enter, "not-a-number", wipe + "81" + enter}, "81"},
		"rejected current":      {numeric(ask("K", vars.Number, `"x"`)), []string{enter, "not-a-number", wipe + "81" + enter}, "81"},
		"long pasted line":      {ask("K", vars.String, ""), []string{paste(long+"\r") + enter}, long},
		"long pasted non-ASCII": {ask("K", vars.String, ""), []string{paste(wide) + enter}, wide},
		"pasted private key":    {asSecret(ask("K", vars.String, `"old"`)), []string{paste(strings.ReplaceAll(key, "\n", "\r")) + enter}, key},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fill(newPerson(t), []vars.Question{c.question}, c.script...)
			expect(t, got, err, map[string]string{"K": c.want})
		})
	}
}

func TestUntouchedValuesAreNotAnswers(t *testing.T) {
	questions := []vars.Question{
		ask("LINES", vars.String, vars.Text(" a\r\n\tb\n")),
		ask("LONG", vars.String, vars.Text(strings.Repeat("long ", 2000))),
		ask("ESCAPE", vars.String, vars.Text("\x1b]0;title\a \u202e \ufffd ␊")),
		ask("EMPTY", vars.String, `""`),
		numeric(ask("NULL", vars.Number, vars.Null)),
		ask("OBJECT", vars.Object, `{"b":1.10,"a":[]}`),
		ask("FLAG", vars.Boolean, "false"),
		ask("NULL_FLAG", vars.Boolean, vars.Null),
		oneOf(ask("CHOICE", vars.String, `"\u0062"`), `"a"`, `"b"`),
		oneOf(ask("NOT_A_CHOICE", vars.String, `"z"`), `"a"`, `"b"`),
		optional(numeric(ask("NO_NUMBER", vars.Number, ""))),
		optional(ask("NO_FLAG", vars.Boolean, "")),
		optional(oneOf(ask("NO_CHOICE", vars.String, ""), `"a"`)),
		asSecret(ask("TOKEN", vars.String, `"hunter2"`)),
	}
	got, err := fill(newPerson(t), questions, strings.Repeat(enter, len(questions)))
	expect(t, got, err, map[string]string{})
}

func TestKeysTypedAheadReachTheirOwnFields(t *testing.T) {
	questions := []vars.Question{ask("A", vars.String, ""), ask("B", vars.Boolean, "false"), ask("C", vars.String, "")}
	got, err := fill(newPerson(t), questions, "a"+enter+"y"+enter+back+back+"2\t\t\tc"+enter)
	expect(t, got, err, map[string]string{"A": "a2", "B": "true", "C": "c"})
}

func TestFormWithoutQuestionsAsksNothing(t *testing.T) {
	got, err := New(nil, nil).Form(t.Context(), vars.Form{Title: "Shop"})
	expect(t, got, err, map[string]string{})
}
