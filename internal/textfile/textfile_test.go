package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEveryEditorGivesTheSameText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, saved := range []string{"é\n#", "\ufeffé\r\n#", "é\r#", "\xff\xfe\xe9\x00\r\x00\n\x00#\x00", "\xfe\xff\x00\xe9\x00\n\x00#"} {
		require.NoError(t, os.WriteFile(path, []byte(saved), 0o600))
		text, err := Read(path, 10)
		require.NoError(t, err)
		assert.Equal(t, "é\n#", text, "%q", saved)
	}
	for _, refused := range []string{path, filepath.Dir(path)} {
		_, err := Read(refused, 7)
		assert.ErrorContains(t, err, refused+": not a text file of at most 7 bytes")
	}
}
