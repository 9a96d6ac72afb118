"""The rewritten ResNets are the stock ones."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from noisylab.models import MODELS, ComputeSpec
from noisylab.models.encoders import encoder
from noisylab.models.resnet import stock_state_dict
from noisylab.models.small_maps import SmallConv, to_position_major


def relative_error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.mark.parametrize(("position_major", "low_precision"), [(False, False), (True, False), (True, True)])
@given(st.tuples(st.integers(1, 8), st.integers(1, 8)), st.sampled_from([1, 3]), st.sampled_from([1, 2]))
def test_a_small_convolution_has_the_stock_outputs_and_gradients(position_major, low_precision, size, side, stride):
    """The schemes for low precision run in float32 here, which shows that they are exact."""
    torch.manual_seed(0)
    stock = nn.Conv2d(5, 7, side, stride, side // 2, bias=False)
    ours, x = SmallConv(stock, size, position_major, low_precision), torch.randn(3, 5, *size, requires_grad=True)
    arrange = to_position_major if position_major else lambda maps: maps
    expected, found = arrange(stock(x)), ours(arrange(x))
    signal = torch.randn_like(found)
    to_x, to_weight = torch.autograd.grad(found, [x, ours.weight], signal)
    wanted = expected, *torch.autograd.grad(expected, [x, stock.weight], signal)
    torch.testing.assert_close((found, to_x, ours.stock_layout(to_weight)), wanted, atol=1e-4, rtol=1e-4)


@given(st.tuples(st.integers(1, 4), st.integers(17, 40), st.integers(1, 20)))
def test_a_side_network_has_the_outputs_and_gradients_of_its_layers(shape):
    torch.manual_seed(0)
    ours = encoder(MODELS["cnn"](), shape, 10, ComputeSpec("cpu", torch.bfloat16)).body.double()
    x = torch.randn(4, *shape).double()
    outputs = ours(x.requires_grad_()), nn.Sequential(*ours)(x).flatten(1)
    signal = torch.randn_like(outputs[0])
    torch.testing.assert_close(*((out, *torch.autograd.grad(out, [x, *ours.parameters()], signal)) for out in outputs))


@pytest.mark.parametrize("side", [2, 4, 7, 8])
def test_a_small_convolution_keeps_its_digits_in_bfloat16(side):
    torch.manual_seed(0)
    stock, x = nn.Conv2d(32, 32, 3, padding=1, bias=False), torch.randn(8, 32, side, side)
    with torch.autocast("cpu", torch.bfloat16):
        found = SmallConv(stock, (side, side), position_major=True, low_precision=True)(to_position_major(x))
    assert relative_error(found, to_position_major(stock(x))) < 0.008  # Winograd's tiles would give 0.017


@pytest.mark.parametrize(
    ("name", "stem", "shape", "device"),
    [
        ("resnet34", "stock", (3, 32, 32), "cpu"),
        ("resnet18", "stock", (3, 32, 32), "cuda"),  # the layout that GPUs get, run here on a CPU
        ("resnet50", "stock", (1, 28, 28), "cpu"),
        ("resnet18", "small", (1, 8, 16), "cpu"),
        ("resnet18", "small", (3, 20, 20), "cuda"),
    ],
)
def test_a_resnet_exports_to_a_stock_one_with_the_same_outputs_and_gradients(name, stem, shape, device):
    torch.manual_seed(0)
    backbone = MODELS[name](stem=stem)
    ours, stock = backbone.build(shape, 10, ComputeSpec(device)), backbone.stock(shape[0], 10)
    stock.load_state_dict(stock_state_dict(ours))
    # Rounding flips a few ReLUs, which moves the gradient far more than the output. A smooth twin shows the rest.
    for block in (*ours.body.blocks, *(block for n in "1234" for block in getattr(stock, f"layer{n}"))):
        block.relu = nn.Softplus()
    x, y = torch.randn(16, *shape), torch.randint(10, (16,))
    outputs = [ours(x), stock(x)]
    for logits in outputs:
        nn.functional.cross_entropy(logits, y).backward()
    assert relative_error(*outputs) < 1e-3
    for name, layer in ours.body.named_modules():
        if isinstance(layer, SmallConv | nn.Conv2d):
            found = layer.stock_layout(layer.weight.grad) if isinstance(layer, SmallConv) else layer.weight.grad
            assert relative_error(found, stock.get_submodule(name).weight.grad) < 2e-3, name
    stock.load_state_dict(stock_state_dict(ours))
    assert relative_error(ours.eval()(x), stock.eval()(x)) < 1e-4


def test_a_checkpoint_fits_any_device_and_precision():
    def shapes(compute):
        return {k: v.shape for k, v in MODELS["resnet18"]().build((3, 32, 32), 10, compute).state_dict().items()}

    assert shapes(ComputeSpec()) == shapes(ComputeSpec("cuda", torch.bfloat16))


def test_bfloat16_networks_give_float32_logits_near_the_exact_ones():
    exact, reduced = (
        MODELS["resnet18"]().build((1, 16, 16), 10, ComputeSpec("cpu", d)) for d in (torch.float32, torch.bfloat16)
    )
    reduced.load_state_dict(exact.state_dict())
    x = torch.randn(32, 1, 16, 16)
    assert reduced(x).dtype == torch.float32 and 0 < relative_error(reduced(x), exact(x)) < 0.15
