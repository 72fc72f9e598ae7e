"""The `cuda` back end on a real card, with the arrays of PyTorch, CuPy and JAX. `pytest -m card` runs these."""

import numpy as np
import pytest

import tierce
from benchmarks.cuda_arrays import chain_of_products, elementwise_sum
from tierce.testing.backends import require_backend

pytestmark = pytest.mark.card
KERNELS = 12


@pytest.fixture(autouse=True)
def card():
    require_backend("cuda")


@pytest.fixture
def chain(card):
    """It gives back its first argument if the second is all zeros."""
    return tierce.compile(chain_of_products(KERNELS), "cuda")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def tensors(torch, chain):
    """Arguments for which `chain` is planned already, so that the next call only launches."""
    x, zeros = torch.randn(100, 256, device="cuda"), torch.zeros(256, 256, device="cuda")
    for _ in range(3):
        assert torch.equal(chain(x, zeros), x)
    torch.cuda.synchronize()
    return x, zeros


def assert_multiplies(chain, send, fetch):
    """Shapes repeat, as later calls are replayed. All results are read last, as no call may change an earlier one's."""
    random = np.random.default_rng(0)
    w = random.standard_normal((256, 256), np.float32) / 64
    inputs = [random.standard_normal((rows, 256), np.float32) for rows in (100, 100, 100, 37, 100, 0)]
    results = [chain(send(x), send(w)) for x in inputs]
    for x, result in zip(inputs, results):
        assert type(result) is type(send(x))
        np.testing.assert_allclose(fetch(result), x @ np.linalg.matrix_power(w + np.eye(256), KERNELS), atol=1e-3)


def test_torch_tensors(torch, chain):
    with torch.cuda.stream(torch.cuda.Stream()):
        assert_multiplies(chain, lambda x: torch.from_numpy(x).cuda(), lambda y: y.cpu().numpy())


def test_a_call_waits_for_its_stream(torch, chain, tensors):
    x, zeros = tensors
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(chain(x, zeros), x)
        torch.cuda._sleep(100_000_000)
        assert torch.equal(chain(x.add_(1), zeros), x)


def test_strided_tensors(torch, chain, tensors):
    x, zeros = tensors
    assert torch.equal(chain(x[1::2], zeros.T), x[1::2])


def test_a_call_can_be_captured_in_a_graph(torch, chain, tensors):
    x, zeros = tensors
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = chain(x, zeros)
    x.mul_(2)
    graph.replay()
    assert torch.equal(y, x)


def test_tensors_are_all_on_the_card_or_all_on_the_host(torch, chain, tensors):
    x, zeros = tensors
    with pytest.raises(tierce.Error, match="main memory"):
        chain(x, zeros.cpu())
    assert torch.equal(torch.as_tensor(chain(x.cpu(), zeros.cpu())), x.cpu())


def test_a_call_works_after_one_that_ran_out_of_memory(torch, chain, tensors):
    x, zeros = tensors
    rows = torch.cuda.mem_get_info()[0] // x[0].nbytes * 6 // 10
    with pytest.raises(tierce.Error, match="memory"):
        chain(torch.empty(rows, 256, device="cuda"), zeros)
    torch.cuda.empty_cache()
    assert torch.equal(chain(x, zeros), x)


def test_cupy_arrays(chain):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        assert_multiplies(chain, cupy.asarray, cupy.asnumpy)


def test_jax_arrays(chain):
    assert_multiplies(chain, pytest.importorskip("jax.numpy").asarray, np.asarray)


def test_jax_arrays_of_bf16():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.arange(64, dtype=jnp.bfloat16)
    assert (tierce.compile(elementwise_sum("tensor<64xbf16>"), "cuda")(x, x) == 2 * x).all()
