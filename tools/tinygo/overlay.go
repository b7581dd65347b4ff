package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// uncompiled names large folders, which are quicker to link than to mirror.
var uncompiled = []string{"cmd", "pkg", "test", "testdata"}

// mirror fills dst with links to the files of src, and adds the Go files under
// overlay. Their declarations replace those of the same name in src.
func mirror(dst, src, overlay string) error {
	additions, err := os.ReadDir(overlay)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dst, 0o755); err != nil {
		return err
	}
	var replaced []string
	for _, entry := range additions {
		if entry.IsDir() {
			continue
		}
		path := filepath.Join(overlay, entry.Name())
		file, err := parse(path)
		if err != nil {
			return err
		}
		for _, name := range file.names {
			replaced = append(replaced, name.qualified)
		}
		if err := copyFile(filepath.Join(dst, "overlay-"+entry.Name()), path); err != nil {
			return err
		}
	}

	entries, err := os.ReadDir(src)
	for _, entry := range entries {
		to, from := filepath.Join(dst, entry.Name()), filepath.Join(src, entry.Name())
		switch {
		case entry.IsDir() && !slices.Contains(uncompiled, entry.Name()): // TinyGo would mistake a link to a folder for a file
			err = errors.Join(err, mirror(to, from, filepath.Join(overlay, entry.Name())))
		case len(replaced) > 0 && filepath.Ext(from) == ".go":
			err = errors.Join(err, copyWithout(to, from, replaced))
		default:
			err = errors.Join(err, os.Symlink(from, to))
		}
	}
	return err
}

// copyWithout renames the declarations to _. Deleting them would leave imports unused.
func copyWithout(to, from string, replaced []string) error {
	file, err := parse(from)
	if err != nil {
		return err
	}
	for _, name := range file.names {
		if slices.Contains(replaced, name.qualified) {
			copy(file.text[name.offset:], "_"+strings.Repeat(" ", name.length-1))
		}
	}
	return os.WriteFile(to, file.text, 0o644)
}

type sourceFile struct {
	text  []byte
	names []declaredName
}

type declaredName struct {
	qualified      string // for a method, the name with its receiver's type in front
	offset, length int
}

// parse finds the functions, methods, constants and variables of a file.
func parse(path string) (file sourceFile, err error) {
	if file.text, err = os.ReadFile(path); err != nil {
		return file, err
	}
	syntax, err := parser.ParseFile(token.NewFileSet(), path, file.text, parser.SkipObjectResolution)
	if err != nil {
		return file, err
	}
	add := func(prefix string, name *ast.Ident) {
		file.names = append(file.names, declaredName{prefix + name.Name, int(name.Pos() - syntax.FileStart), len(name.Name)})
	}
	for _, decl := range syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if decl.Recv != nil {
				receiver = types.ExprString(decl.Recv.List[0].Type) + "."
			}
			add(receiver, decl.Name)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if values, ok := spec.(*ast.ValueSpec); ok {
					for _, name := range values.Names {
						add("", name)
					}
				}
			}
		}
	}
	return file, nil
}
