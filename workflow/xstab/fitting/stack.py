"""One step of plain SGD for many networks at once, as batched matrix products.

Activations are (networks, units, batch): with the batch last, the products vectorise best.
The backward pass is written out because autograd's bookkeeping costs more than these products.
"""

import torch
from torch import Tensor

SOFTPLUS_FLOOR = -80.0  # beta * z below this would round the sigmoid to 0


class Stack:
    """Networks of one shape. `beta` is softplus's, or None for ReLU."""

    def __init__(self, weights: list[Tensor], biases: list[Tensor], beta: float | None) -> None:
        self.weights = weights  # each (networks, inputs, outputs)
        self.biases = biases  # each (networks, outputs, 1)
        self.beta = beta
        self._buffers: dict[int, list[tuple[Tensor, ...]]] = {}

    def step(self, inputs: Tensor, labels: Tensor, rate: Tensor, weight_decay: float) -> None:
        """Descend the mean cross-entropy of (networks, inputs, batch) against one-hot labels.

        With one output, it is half the squared error from a number.
        `rate` is a tensor, so that a CUDA graph of this step serves every learning rate.
        """
        batch = inputs.shape[-1]
        buffers = self._scratch(batch)  # for each layer: its output, slope and error
        layers = list(zip(self.weights, self.biases, buffers, strict=True))

        activations = [inputs]
        for weight, bias, (output, slope, _) in layers:
            torch.baddbmm(bias, weight.mT, activations[-1], out=output)
            if len(activations) < len(layers):
                self._activate(output, slope)
            activations.append(output)

        # The error carries -rate / batch from here on, so each product below is the SGD update.
        last = activations.pop()
        error = (labels - (last.softmax(dim=1) if last.shape[1] > 1 else last)).mul_(rate / batch)
        kept = 1 - rate * weight_decay
        for depth in reversed(range(len(layers))):
            weight, bias, _ = layers[depth]
            if depth:
                output, slope, below = buffers[depth - 1]
                self._through_activation(torch.bmm(weight, error, out=below), output, slope)
            weight.mul_(kept).baddbmm_(activations[depth], error.mT)
            torch.addcmul(error.sum(dim=2, keepdim=True), bias, kept, out=bias)
            if depth:
                error = below

    def _activate(self, z: Tensor, slope: Tensor) -> None:
        if self.beta is None:
            z.relu_()
            return
        # softplus(z) = z - log(sigmoid(beta z)) / beta, and that sigmoid is its slope.
        z.clamp_(min=SOFTPLUS_FLOOR / self.beta)
        torch.mul(z, self.beta, out=slope).sigmoid_()
        z.sub_(slope.log(), alpha=1 / self.beta)

    def _through_activation(self, error: Tensor, output: Tensor, slope: Tensor) -> None:
        if self.beta is None:
            torch.ops.aten.threshold_backward.grad_input(error, output, 0, grad_input=error)
        else:
            error.mul_(slope)

    def _scratch(self, batch: int) -> list[tuple[Tensor, ...]]:
        if batch not in self._buffers:
            self._buffers[batch] = [
                bias.new_empty(3, *bias.shape[:2], batch).unbind() for bias in self.biases
            ]
        return self._buffers[batch]
