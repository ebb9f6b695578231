from .export.constants import Footprint as Footprint
from .export.sources import export_c as export_c
from .inference.detector import Detection as Detection
from .inference.detector import Detector as Detector
from .inference.rejection import Prediction as Prediction
from .model import Model as Model
from .problem import Recognizer as Recognizer
from .settings import SpeechSettings as SpeechSettings
