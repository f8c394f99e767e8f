package hoststate

import (
	"path"
	"strings"
	"time"
)

// Turn is a turn that has begun and not ended.
type Turn struct {
	File
	Cube string `json:"cube"`
	// Lock is the name of the project's lock, which tells its turns from those of other projects.
	Lock string    `json:"lock,omitempty"`
	Time time.Time `json:"time"`
	User string    `json:"user"`

	key string
}

func turnKey(cube, lock string) string { return Digest(lock + " " + cube) }

func (t Turn) name() string { return "turn." + turnKey(t.Cube, t.Lock) + "." + t.Host }

// Is reports whether this is the turn of that cube in the project with that lock.
func (t Turn) Is(cube, lock string) bool { return t.key == turnKey(cube, lock) }

// OpenTurn notes that a turn has begun.
func OpenTurn(turn Turn) Call {
	turn.Version = formatVersion
	return put("record", turn.name(), turn)
}

// CloseTurns takes that back.
func CloseTurns(turns []Turn) Call {
	if len(turns) == 0 {
		return ""
	}
	call := "drop"
	for _, turn := range turns {
		call += ` "$record"/` + turn.name()
	}
	return Call(call)
}

func parseTurn(file, text string) Turn {
	var turn Turn
	err := decode(file, text, &turn, &turn.File)
	if err != nil {
		turn = Turn{}
	}
	parts := strings.Split(path.Base(file)+".", ".")
	turn.Path, turn.Err, turn.key, turn.Host = file, err, parts[1], parts[2]
	return turn
}
