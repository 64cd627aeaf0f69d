"""Where the sun stands, by the Astronomical Almanac's short formulas."""

import datetime
import math
from typing import NamedTuple

_J2000 = datetime.datetime(2000, 1, 1, 12, tzinfo=datetime.UTC)


class SunPlace(NamedTuple):
    # As it is seen, lifted by the air.
    elevation_deg: float
    # Clockwise from north.
    azimuth_deg: float
    distance_au: float


def sun_place(moment: datetime.datetime, latitude_deg: float, longitude_deg: float) -> SunPlace:
    days = (moment - _J2000) / datetime.timedelta(days=1)
    anomaly = math.radians(357.528 + 0.9856003 * days)
    along = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    obliquity = math.radians(23.439 - 4e-7 * days)
    right_ascension = math.atan2(math.cos(obliquity) * math.sin(along), math.cos(along))
    declination = math.asin(math.sin(obliquity) * math.sin(along))
    hour_angle = math.radians(280.46061837 + 360.98564736629 * days + longitude_deg) - right_ascension

    latitude = math.radians(latitude_deg)
    to_pole, to_meridian = math.sin(declination), math.cos(declination) * math.cos(hour_angle)
    east = -math.cos(declination) * math.sin(hour_angle)
    north = to_pole * math.cos(latitude) - to_meridian * math.sin(latitude)
    up = to_pole * math.sin(latitude) + to_meridian * math.cos(latitude)
    elevation_deg = math.degrees(math.atan2(up, math.hypot(east, north)))
    # Saemundsson's refraction. It is held below the horizon, where it has a pole.
    held_deg = max(elevation_deg, -1.0)
    refraction_deg = 1.02 / 60 / math.tan(math.radians(held_deg + 10.3 / (held_deg + 5.11)))
    azimuth_deg = math.degrees(math.atan2(east, north)) % 360
    return SunPlace(elevation_deg + refraction_deg, azimuth_deg, 1.00014 - 0.01671 * math.cos(anomaly))
