package secret

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// render asks the Jinja that pyinfra uses what its filters make of each secret.
func render(t *testing.T, secrets []string) (rendered []map[string]string) {
	t.Helper()
	pyinfra, err := exec.LookPath("pyinfra")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	if pyinfra, err = filepath.EvalSymlinks(pyinfra); err != nil {
		t.Fatal("no pyinfra on PATH: ", err)
	}
	input, _ := json.Marshal(secrets)
	python := exec.Command(filepath.Join(filepath.Dir(pyinfra), "python"), "testdata/filters.py")
	python.Stdin, python.Stderr = bytes.NewReader(input), t.Output()
	output, err := python.Output()
	if err == nil {
		err = json.Unmarshal(output, &rendered)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rendered
}

func TestSecretsStayMaskedAfterTemplateFilters(t *testing.T) {
	secrets := []string{"hunter2", "1234", `<a href="x">it's&co</a>`, "p@ss word/+?~>>>???", "first line\nsecond <line>", strings.Repeat("0123456789", 20)}
	random, letters := rand.New(rand.NewPCG(1, 1)), []rune("abcXYZ019 <>&'\"\\/+=%?~.-|#$(\té😀\x7f")
	for range 100 {
		middle := make([]rune, 2+random.IntN(30))
		for i := range middle {
			middle[i] = letters[random.IntN(len(letters))]
		}
		secrets = append(secrets, "s"+string(middle)+"t")
	}
	// What shows around the mask of a plain word is the template's own text, such as quotes or "user:".
	rendered := render(t, append(secrets, "pl41n w0rd"))
	reference := NewMasker()
	reference.Add("pl41n w0rd")
	for i, secret := range secrets {
		masker := NewMasker()
		masker.Add(secret)
		for expression, text := range rendered[i] {
			const sharedWithNeighbours = 3 // in base64, a character that is half the secret's, and padding
			allowed := len(unmasked(reference.Text(rendered[len(secrets)][expression]))) + sharedWithNeighbours
			if masked := masker.Text(text); !strings.Contains(masked, Mask) || len(unmasked(masked)) > allowed {
				t.Errorf("%q after {{ %s }} shows as %s", secret, expression, masked)
			}
		}
	}
}

func unmasked(text string) string { return strings.NewReplacer(Mask, "", "\n", "").Replace(text) }
