from .block import polynomial as polynomial
from .classical import find_map as find_map
from .classical import least_squares as least_squares
from .classical import ridge as ridge
from .classical import textbook_model as textbook_model
from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .crossval import cross_validate as cross_validate
from .fitting import fit as fit
from .groups.many import Fits as Fits
from .groups.many import fit_many as fit_many
from .models.errors import InputError as InputError
from .result import Fit as Fit
from .result import load as load
from .streams.streaming import fit_stream as fit_stream

__version__: str
