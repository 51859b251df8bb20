import warnings

import numpy as np
import pytest


@pytest.fixture
def model():
    """Makes a model from ONNX's own text form, which starts here at the graph's inputs. Keywords are initializers."""
    onnx = pytest.importorskip("onnx")

    def make(text, opset=21, **weights):
        imports = f'["" : {opset}, "com.microsoft" : 1, "local" : 1]'
        made = onnx.parser.parse_model(f"<ir_version: 10, opset_import: {imports}> graph {text}")
        made.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
        return made

    return make


@pytest.fixture
def agrees():
    """Compiles a model once, and checks it against another evaluator on each list of inputs."""
    import comp
    from comp.program import as_tuple

    def check(made, *calls, oracle=None, target="vmla", atol=1e-5):
        from onnx.reference import ReferenceEvaluator

        evaluator = (oracle or ReferenceEvaluator)(made)
        main = comp.compile(str(comp.parse(made.SerializeToString())), target=target)["main"]
        for inputs in calls:
            with warnings.catch_warnings(action="ignore"):
                wanted = evaluator.run(None, {each.name: x for each, x in zip(made.graph.input, inputs, strict=True)})
            for got, expected in zip(as_tuple(main(*inputs)), wanted, strict=True):
                np.testing.assert_allclose(got, expected, rtol=1e-4, atol=atol, strict=True)

    return check


@pytest.fixture
def normal():
    rng = np.random.default_rng(0)
    return lambda *shape: rng.normal(size=shape).astype(np.float32)
