"""What a user has said to hold beyond the curve and the noise, and whether the data agree."""

from typing import NamedTuple

FALSE_ALARM = 0.005  # of each test of significance, so that all together seldom cry wolf


class Assumption(NamedTuple):
    """It is tested as the fit is made, since the finished fit obeys it whatever the data say.

    `statement` is a clause for the list of priors. The rest are the fields of its `Check`.
    """

    name: str
    statement: str
    passed: bool
    message: str
