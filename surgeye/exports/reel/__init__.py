"""A teaching reel: the same moment from each of several cases, as one captioned video."""

from surgeye.exports.reel.cut import reel_name, write_reel
from surgeye.exports.reel.plan import Reel, ReelOptions, SavedReel, plan_reel

__all__ = ["Reel", "ReelOptions", "SavedReel", "plan_reel", "reel_name", "write_reel"]
