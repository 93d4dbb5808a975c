package simulate

import (
	"iter"

	"highwater/model/internal/kafka"
)

// chain is a list that grows at its newest end. Worlds share its older part, and nil is the empty one.
type chain[T any] struct {
	item  T
	older *chain[T]
	sum   kafka.Digest
}

// with returns the chain with one more item, which is the same as another exactly if their digests are.
func (c *chain[T]) with(item T, digest kafka.Digest) *chain[T] {
	return &chain[T]{item, c, c.digest().With(int64(digest))}
}

func (c *chain[T]) digest() kafka.Digest {
	if c == nil {
		return 0
	}
	return c.sum
}

func (c *chain[T]) newestFirst() iter.Seq[T] {
	return func(yield func(T) bool) {
		for link := c; link != nil; link = link.older {
			if !yield(link.item) {
				return
			}
		}
	}
}
