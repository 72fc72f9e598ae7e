"""One-shot bufferization: from tensors to memrefs, in place wherever that changes no result.

One backward walk lists where each tensor is read (`liveness`). One forward walk then gives every tensor a buffer
(`state`). An op writes into its operand's buffer unless some read that is still to come overlaps it (`places`);
otherwise it gets a new one. Slices and reshapes are always views, so a copy is only ever as big as what is written.

The pass itself is in `one_shot`, and what each op becomes is in `rules`.
"""
