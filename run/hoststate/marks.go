package hoststate

import (
	"path"
	"strings"
)

// markParts counts the parts of a mark's name. That of a receipt has one more.
const markParts = 5

// Mark says that a step with ifChanged is owed. Releases that wrote no text into a mark understand its name too.
type Mark struct {
	File
	// Step, Run, ID and Variant are digests that make up the name, with Host.
	Step, Run, ID, Variant string `json:"-"`
	// Receipt, if set, makes this file a receipt: a step of that variant has run once for the mark, without clearing it.
	Receipt string `json:"-"`

	// Cube is empty for a mark without text.
	Cube string `json:"cube"`
	// Lock is the name of the project's lock.
	Lock       string      `json:"lock,omitempty"`
	Requesters []Requester `json:"requesters"`
}

// Requester describes a step that requested the owed one: a digest of its id, and its fingerprint.Request.
type Requester struct {
	Name     string `json:"name"`
	Script   string `json:"script"`
	Manifest string `json:"manifest"`
	Values   string `json:"values"`
	PassedOn string `json:"passedOn"`
}

// Name returns the name of the mark's file. A receipt has that of its mark.
func (m Mark) Name() string {
	return strings.Join([]string{m.Step, m.Host, m.Run, m.ID, m.Variant}, ".")
}

// PutMark leaves a mark. Its name is enough, as on a disk with no room for its text.
func PutMark(mark Mark) Call {
	mark.Version = formatVersion
	return put("owed", mark.Name(), mark) + Call(` || { [ -e "$owed"/`+mark.Name()+` ] && status=0; }`)
}

// PutReceipt notes that a step of some variant has run for a mark that is not its own.
func PutReceipt(mark Mark, variant string) Call {
	return put("owed", mark.Name()+"."+variant, File{Version: formatVersion, Host: mark.Host})
}

// DropMark takes back a mark that this run has left.
func DropMark(mark Mark) Call { return Call(`drop "$owed"/` + mark.Name()) }

func parseMark(file, text string) Mark {
	var mark Mark
	if text != "" {
		if err := decode(file, text, &mark, &mark.File); err != nil {
			mark = Mark{File: File{Err: err}}
		}
	}
	parts := strings.SplitN(path.Base(file), ".", markParts+1)
	mark.Path, mark.Step, mark.Host, mark.Run, mark.ID, mark.Variant = file, parts[0], parts[1], parts[2], parts[3], parts[4]
	if len(parts) > markParts {
		mark.Receipt = parts[markParts]
	}
	return mark
}
