"""`CurveRegressor` under scikit-learn's own checks and tools."""

import inspect
import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayescurve as bc
from bayescurve.sklearn import CurveRegressor

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 3, (40, 1))
Y = 1 + X[:, 0] - X[:, 0] ** 2 + 0.1 * RNG.normal(size=40)


def run(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_every_estimator_check_passes():
    """In a process of its own, as one check runs only if SciPy was imported with this setting."""
    done = run(
        "from sklearn.utils.estimator_checks import check_estimator\n"
        "from bayescurve.sklearn import CurveRegressor\n"
        "print(*(check['status'] for check in check_estimator(CurveRegressor())))",
        SCIPY_ARRAY_API="1",
    )
    assert set(done.stdout.split()) == {"passed"}, done.stderr


def test_the_import_names_the_extra():
    done = run("import sys; sys.modules['sklearn'] = None; import bayescurve.sklearn")
    assert "pip install 'bayescurve[sklearn]'" in done.stderr


def test_the_parameters_are_those_of_fit():
    ours = CurveRegressor().get_params()
    theirs = {name: own.default for name, own in inspect.signature(bc.fit).parameters.items()}
    assert theirs.keys() - ours.keys() == {"x", "y", "data", "sigma", "x_sigma", "progress"}
    assert ours == {name: theirs[name] for name in ours} | {"engine": "fast"}


@pytest.mark.parametrize("engine", ["exact", "nuts"])
def test_it_predicts_as_the_fit_does_and_pickles(engine):
    options = {"order": 2, "engine": engine, "draws": 100, "sigma_mode": "relative"}
    model = CurveRegressor(**options).fit(X, Y, sigma=1 + X[:, 0])
    expected = bc.fit(X[:, 0], Y, sigma=1 + X[:, 0], **options).predict([0.5, 4.0])
    for own in (model, pickle.loads(pickle.dumps(model))):
        found = own.predict([[0.5], [4.0]], return_std=True)
        np.testing.assert_allclose(found, expected[["estimate", "obs_err"]].T)
        assert isinstance(own.fit_, bc.Fit)


def test_a_search_over_a_pipeline_finds_the_order():
    pipeline = make_pipeline(StandardScaler(), CurveRegressor())
    search = GridSearchCV(pipeline, {"curveregressor__order": [0, 1, 2]}, cv=KFold(3))
    search.fit(X, Y, curveregressor__sigma=np.full(40, 0.1))
    assert search.best_params_ == {"curveregressor__order": 2}
    assert search.best_estimator_.predict(X, return_std=True)[1] == pytest.approx(0.1, rel=0.2)


def test_a_column_of_sigmas_follows_its_rows_into_a_fold():
    frame = pd.DataFrame({"x": X[:, 0], "y": Y, "u": 0.1 + X[:, 0]}).sample(frac=1, random_state=0)
    model = CurveRegressor(order=2).fit(frame[["x"]], frame.y, sigma=frame.u)
    expected = bc.fit("x", "y", sigma="u", data=frame, order=2, engine="fast")
    np.testing.assert_allclose(model.predict(frame[["x"]]), expected.predict(frame.x).estimate)
    search = GridSearchCV(CurveRegressor(), {"order": [0, 2]}, cv=KFold(3), error_score="raise")
    assert search.fit(frame[["x"]], frame.y, sigma=frame.u).best_params_ == {"order": 2}


def test_constant_columns_are_left_out():
    frame = pd.DataFrame({"bias": 1.0, "volts": X[:, 0]})
    model = CurveRegressor(through=([1.0, 0.0], 1.0)).fit(frame, Y)
    assert model.support_.tolist() == [False, True]
    assert "volts" in model.fit_.summary()
    alone = CurveRegressor(through=(0.0, 1.0)).fit(X, Y)
    np.testing.assert_allclose(model.predict(frame), alone.predict(X))
    level = CurveRegressor(order=3).fit(np.ones((40, 2)), Y)
    assert level.predict([[1.0, 1.0], [5.0, 2.0]]) == pytest.approx(Y.mean())


def test_too_few_rows_and_bad_options_are_value_errors():
    with pytest.raises(ValueError, match="at least 3"):
        CurveRegressor().fit(X[:2], Y[:2])
    with pytest.raises(ValueError, match="order"):
        CurveRegressor(order=-1).fit(np.ones((40, 1)), Y)
    assert CurveRegressor(beta=100).fit(X[:1], Y[:1]).predict(X[:1]) == pytest.approx(Y[0])


def test_it_pickles_where_the_rows_are_weighted():
    x = np.linspace(0, 1, 30)[:, None]
    y = x[:, 0] + np.random.default_rng(0).normal(0, 0.1, 30)
    model = CurveRegressor(order=1, noise="robust").fit(x, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(x), model.predict(x))
