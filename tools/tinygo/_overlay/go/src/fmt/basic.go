package fmt

import "reflect"

// The library formats errors, Stringers, text, bytes and integers. Any other
// value shows as "?", which leaves out float formatting and most of reflection.

func (p *pp) printArg(arg any, verb rune) {
	p.arg = arg
	if verb == 'w' {
		verb = 'v'
	}
	if verb != 'd' {
		switch arg := arg.(type) {
		case error:
			p.fmtString(arg.Error(), verb)
			return
		case Stringer:
			p.fmtString(arg.String(), verb)
			return
		case []byte:
			p.fmtString(string(arg), verb)
			return
		}
	}
	switch value := reflect.ValueOf(arg); value.Kind() {
	case reflect.Invalid:
		p.fmt.padString(nilAngleString)
	case reflect.Bool:
		p.fmtBool(value.Bool(), verb)
	case reflect.String:
		p.fmtString(value.String(), verb)
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		p.fmtInteger(uint64(value.Int()), signed, verb)
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		p.fmtInteger(value.Uint(), unsigned, verb)
	default:
		p.badVerb(verb)
	}
}

func (p *pp) badVerb(rune) { p.buf.writeByte('?') }
