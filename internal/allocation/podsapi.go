package allocation

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	podsapi "k8s.io/kubelet/pkg/apis/pods/v1alpha1"
)

// podObject is the little that is needed of a Kubernetes Pod. Its spec can hold secrets, so the rest is never decoded.
type podObject struct {
	name, namespace, uid string
	// labels and annotations have only KAI's.
	labels, annotations        map[string]string
	containers, initContainers []string
	hasKAIVariable, ended      bool
}

var errPodFormat = errors.New("a pod is damaged or of an unknown version")

func listPodObjects(ctx context.Context, socket string) ([]*podObject, error) {
	var reply podsapi.ListPodsResponse
	client := kubeletClient{socket: socket}
	defer client.close()
	if err := client.call(ctx, podsapi.Pods_ListPods_FullMethodName, &podsapi.ListPodsRequest{}, &reply); err != nil {
		return nil, err
	}
	pods := make([]*podObject, len(reply.GetPods()))
	for i, encoded := range reply.GetPods() {
		if pods[i] = parsePod(encoded); pods[i] == nil {
			return nil, fmt.Errorf("%s: %w", socket, errPodFormat)
		}
	}
	return pods, nil
}

// The numbers of fields, from generated.proto in k8s.io/api/core/v1 and k8s.io/apimachinery/pkg/apis/meta/v1.
const (
	podMetadata, podSpec, podStatus    = 1, 2, 3
	metaName, metaNamespace, metaUID   = 1, 3, 5
	metaLabels, metaAnnotations        = 11, 12
	specContainers, specInitContainers = 2, 20
	containerNameField, containerEnv   = 1, 7
	statusPhase                        = 1
	// An EnvVar has the same two as a map's entry.
	entryName, entryValue = 1, 2
)

// parsePod returns nil if the message is no Pod.
func parsePod(encoded []byte) *podObject {
	var w wireReader
	p := &podObject{labels: map[string]string{}, annotations: map[string]string{}}
	for number, value := range w.fields(w.field(encoded, podMetadata)) {
		switch number {
		case metaName:
			p.name = string(value)
		case metaNamespace:
			p.namespace = string(value)
		case metaUID:
			p.uid = string(value)
		case metaLabels:
			w.keepIfKAI(value, p.labels)
		case metaAnnotations:
			w.keepIfKAI(value, p.annotations)
		}
	}
	for number, value := range w.fields(w.field(encoded, podSpec)) {
		switch number {
		case specContainers:
			p.containers = append(p.containers, p.readContainer(&w, value))
		case specInitContainers:
			p.initContainers = append(p.initContainers, p.readContainer(&w, value))
		}
	}
	phase := string(w.field(w.field(encoded, podStatus), statusPhase))
	if p.ended = phase == "Succeeded" || phase == "Failed"; w.damaged || p.uid == "" {
		return nil
	}
	return p
}

func (p *podObject) readContainer(w *wireReader, encoded []byte) (name string) {
	for number, value := range w.fields(encoded) {
		if number == containerNameField {
			name = string(value)
		} else if number == containerEnv && isKAIKey(w.field(value, entryName)) {
			p.hasKAIVariable = true
		}
	}
	return name
}

// wireReader reads the strings and messages in protobuf messages, and remembers if one was damaged.
type wireReader struct{ damaged bool }

func (w *wireReader) fields(message []byte) func(yield func(protowire.Number, []byte) bool) {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := message; len(rest) > 0; {
			number, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				w.damaged = true
				return
			}
			if kind == protowire.BytesType {
				_, _, tagLength := protowire.ConsumeTag(rest)
				if value, _ := protowire.ConsumeBytes(rest[tagLength:]); !yield(number, value) {
					return
				}
			}
			rest = rest[length:]
		}
	}
}

func (w *wireReader) field(message []byte, wanted protowire.Number) (found []byte) {
	for number, value := range w.fields(message) {
		if number == wanted {
			found = value
		}
	}
	return found
}

func (w *wireReader) keepIfKAI(entry []byte, into map[string]string) {
	if key := w.field(entry, entryName); isKAIKey(key) {
		into[string(key)] = string(w.field(entry, entryValue))
	}
}
