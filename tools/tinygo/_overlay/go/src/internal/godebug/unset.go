package godebug

// Value is always empty, since a browser has no GODEBUG.
func (s *Setting) Value() string { return "" }
