package wiretap

import (
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/harness/internal/wire"
	"highwater/model/scenario"
)

// Result returns ok, or the first error in the response to a request. The frame starts at its correlation id.
func Result(key kmsg.Key, version int16, frame []byte) scenario.Result {
	const correlationSize = 4
	response := key.Response()
	if response == nil || len(frame) < correlationSize || !wire.Decode(response, version, frame[correlationSize:]) {
		return scenario.ResultNoReply
	}
	codes := errorCodes(reflect.ValueOf(response).Elem(), nil)
	if i := slices.IndexFunc(codes, func(code int16) bool { return code != 0 }); i >= 0 {
		return wire.ResultOf(codes[i])
	}
	return scenario.ResultOK
}

// errorCodes gathers them at any depth, since each of Kafka's responses has them in places of its own.
func errorCodes(v reflect.Value, codes []int16) []int16 {
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "ErrorCode" {
				codes = append(codes, int16(value.Int()))
			} else if value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
				codes = errorCodes(value, codes)
			}
		}
	default:
		for _, item := range v.Seq2() {
			codes = errorCodes(item, codes)
		}
	}
	return codes
}
