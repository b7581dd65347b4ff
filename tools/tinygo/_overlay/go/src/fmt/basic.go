package fmt

import "reflect"

// The library formats errors, Stringers, text, bytes and integers. Any other
// value shows as "?", which leaves out float formatting and most of reflection.

func (p *pp) printArg(arg any, verb rune) {
	value := reflect.ValueOf(arg)
	if verb == 'w' {
		verb = 'v'
	}
	if verb != 'd' {
		switch arg := arg.(type) {
		case error:
			p.fmtString(arg, value, arg.Error(), verb)
			return
		case Stringer:
			p.fmtString(arg, value, arg.String(), verb)
			return
		case []byte:
			p.fmtString(arg, value, string(arg), verb)
			return
		}
	}
	switch value.Kind() {
	case reflect.Invalid:
		p.fmt.padString(nilAngleString)
	case reflect.Bool:
		p.fmtBool(arg, value, value.Bool(), verb)
	case reflect.String:
		p.fmtString(arg, value, value.String(), verb)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		p.fmtInteger(arg, value, uint64(value.Int()), signed, verb)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		p.fmtInteger(arg, value, value.Uint(), unsigned, verb)
	default:
		p.badVerb(arg, value, verb)
	}
}

func (p *pp) badVerb(any, reflect.Value, rune) { p.buf.writeByte('?') }
