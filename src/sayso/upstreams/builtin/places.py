"""The tools about a place: geocoding, forecasts, air quality, alerts, earthquakes and disasters."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from sayso.terms import Json, JsonObject
from sayso.upstreams.builtin.tool import BuiltinError, Line, Needed, about, brief
from sayso.upstreams.builtin.web import AIR_QUALITY, FEMA, FORECAST, GEOCODING, NWS, USGS

Location = Annotated[Needed, about('"latitude,longitude" in degrees, or the token of a saved position')]
POINT = re.compile(r"\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*,\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*")
_STATES = (
    "AL Alabama,AK Alaska,AS American Samoa,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,"
    "DE Delaware,DC District of Columbia,FL Florida,GA Georgia,GU Guam,HI Hawaii,ID Idaho,IL Illinois,"
    "IN Indiana,IA Iowa,KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,"
    "MN Minnesota,MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,"
    "NM New Mexico,NY New York,NC North Carolina,ND North Dakota,MP Northern Mariana Islands,OH Ohio,"
    "OK Oklahoma,OR Oregon,PA Pennsylvania,PR Puerto Rico,RI Rhode Island,SC South Carolina,SD South Dakota,"
    "TN Tennessee,TX Texas,UT Utah,VT Vermont,VI Virgin Islands,VA Virginia,WA Washington,WV West Virginia,"
    "WI Wisconsin,WY Wyoming"
)
STATES = {state[:2]: state[3:] for state in _STATES.split(",")}
_TOWN = 20_000


def state_code(text: str) -> str | None:
    """The code of a US state, given its name or code alone or after a town and a comma."""
    last = text.rpartition(",")[2].strip(" -0123456789").casefold()
    return next((code for code, name in STATES.items() if last in (code.casefold(), name.casefold())), None)


def point(location: str) -> dict[str, float]:
    match = POINT.fullmatch(location)
    if not match or abs(float(match[1])) > 90 or abs(float(match[2])) > 180:
        raise BuiltinError(
            '`location` is "latitude,longitude" in degrees. geocode_place finds that for a name.'
        )
    # The weather service takes four decimals at most.
    return {"latitude": round(float(match[1]), 4), "longitude": round(float(match[2]), 4)}


@GEOCODING.tool("Find a place", "A name that several places share may give the wrong one.")
async def geocode_place(
    query: Annotated[Needed, about("The name of a town, park or landmark")],
    region_hint: Annotated[Line, about("Its state or country")] = "",
) -> JsonObject:
    """Find the coordinates of a named place."""
    name, _, rest = (part.strip() for part in query.partition(","))
    hint = region_hint or rest
    hint = STATES.get(state_code(hint) or "", hint).casefold()
    found = await _search(name)
    # People leave "National Park" out, and the geocoder then finds a hamlet of the same name.
    if len(name.split()) <= 2 and not any(place.get("population", 0) > _TOWN for place in found):
        parks = await _search(f"{name} National Park")
        found += [park for park in parks if park["name"].casefold().startswith(name.casefold())]
    if not found:
        raise BuiltinError("Open-Meteo knows no place of that name. Try a town nearby.", 200)

    def rank(place: JsonObject) -> tuple[object, ...]:
        regions = (str(place.get(key)).casefold() for key in ("admin1", "country", "country_code"))
        is_park = place.get("feature_code") == "PRK" and "National" in place["name"]
        is_named = place["name"].casefold() == name.casefold()
        size = place.get("population", 0)
        return hint in regions, is_named and size > _TOWN, is_park, is_named, size

    best = max(found, key=rank)
    return {
        "name": best["name"],
        "region": best.get("admin1"),
        "country": best.get("country"),
        "lat": float(best["latitude"]),
        "lon": float(best["longitude"]),
        "kind": best.get("feature_code"),
        "timezone": best.get("timezone"),
    }


async def _search(name: str) -> list[JsonObject]:
    reply = await GEOCODING.get("/v1/search", {"name": name, "count": 8, "language": "en", "format": "json"})
    return list(reply.get("results", ()))  # with no match, the key is absent


# Forecasts, air quality and weather alerts.

# WMO weather codes, as Open-Meteo uses them.
_CONDITIONS = {
    "clear": (0,), "mainly clear": (1,), "partly cloudy": (2,), "overcast": (3,), "fog": (45, 48),
    "drizzle": (51, 53, 55), "freezing drizzle": (56, 57), "light rain": (61,), "rain": (63,),
    "heavy rain": (65,), "freezing rain": (66, 67), "snow": (71, 73, 77), "heavy snow": (75,),
    "showers": (80, 81), "violent showers": (82,), "snow showers": (85, 86), "thunderstorm": (95,),
    "thunderstorm with hail": (96, 99),
}  # fmt: skip
_CURRENT = {"temp_f": "temperature_2m", "wind_mph": "wind_speed_10m", "humidity": "relative_humidity_2m"}
_DAILY = {
    "high_f": "temperature_2m_max",
    "low_f": "temperature_2m_min",
    "rain_chance": "precipitation_probability_max",
    "wind_mph": "wind_speed_10m_max",
    "uv": "uv_index_max",
}
_AQI_TOPS = (50, 100, 150, 200, 300)
_AQI_BANDS = (
    "good",
    "moderate",
    "unhealthy for sensitive groups",
    "unhealthy",
    "very unhealthy",
    "hazardous",
)
_SEVERITIES = {"Extreme": 0, "Severe": 1, "Moderate": 2, "Minor": 3}


@FORECAST.tool("Weather forecast", "A model's forecast on a grid of about 11 km, and less sure after day 3.")
async def weather_forecast(location: Location) -> JsonObject:
    """The weather now, and for each of the next seven days."""
    query = {
        **point(location),
        "current": ",".join(["weather_code", *_CURRENT.values()]),
        "daily": ",".join(["weather_code", *_DAILY.values()]),
        "temperature_unit": "fahrenheit",
        "wind_speed_unit": "mph",
        "timezone": "auto",
        "forecast_days": 7,
    }
    reply = await FORECAST.get("/v1/forecast", query)
    columns = reply["daily"]
    days = [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=False)]
    return {
        "timezone": reply.get("timezone"),
        "current": _weather(reply.get("current", {}), _CURRENT),
        "days": [{"date": day["time"], **_weather(day, _DAILY)} for day in days[:7]],
    }


@AIR_QUALITY.tool("Air quality", "Modelled, not measured by a sensor nearby, so local smoke can be worse.")
async def air_quality(location: Location) -> JsonObject:
    """The US air quality index now, and its peak on each of the next days."""
    query = {"current": "us_aqi,pm2_5,ozone", "hourly": "us_aqi", "forecast_days": 4, "timezone": "auto"}
    reply = await AIR_QUALITY.get("/v1/air-quality", {**point(location), **query})
    now, hourly = reply["current"], reply.get("hourly", {})
    peaks: dict[str, float] = {}
    for time, index in zip(hourly.get("time", ()), hourly.get("us_aqi", ()), strict=False):
        if index is not None:  # hours past the model's horizon
            peaks[time[:10]] = max(index, peaks.get(time[:10], 0))
    return {
        **{key: now.get(key) for key in ("us_aqi", "pm2_5", "ozone")},
        "category": None if now["us_aqi"] is None else _AQI_BANDS[bisect_left(_AQI_TOPS, now["us_aqi"])],
        "outlook": [{"date": date, "max_aqi": peak} for date, peak in peaks.items()],
    }


@NWS.tool("Weather alerts", "For the US only, and only alerts that a forecast office has issued so far.")
async def weather_alerts(location: Location) -> JsonObject:
    """The weather warnings, watches and advisories in force at a place."""
    reply = await NWS.get(
        "/alerts/active",
        {"point": ",".join(map(str, point(location).values()))},
        accept="application/geo+json",
        is_empty=lambda status, said: status == 400 and b"out of bounds" in said,
    )
    if reply is None:  # which is no all-clear
        raise BuiltinError(
            "The National Weather Service covers only the US, and has nothing on that place.", 400
        )
    alerts = [feature["properties"] for feature in reply["features"]]
    alerts.sort(key=lambda alert: _SEVERITIES.get(alert.get("severity"), len(_SEVERITIES)))
    return {
        "count": len(alerts),
        "alerts": [
            {key: brief(alert.get(key)) for key in ("event", "severity", "headline")}
            | {"ends": alert.get("ends") or alert.get("expires")}
            for alert in alerts[:5]
        ],
    }


def _weather(values: Json, names: dict[str, str]) -> JsonObject:
    words = next((words for words, codes in _CONDITIONS.items() if values.get("weather_code") in codes), None)
    return {"conditions": words, **{ours: values.get(theirs) for ours, theirs in names.items()}}


# Earthquakes and declared disasters.

_MOST_QUAKES = 200


@USGS.tool("Recent earthquakes", "Magnitudes are first estimates, and are often revised.")
async def recent_earthquakes(
    location: Location,
    radius_km: Annotated[float, Field(gt=0, le=20_000)] = 150,
    days: Annotated[int, Field(ge=1, le=3650)] = 30,
    min_magnitude: Annotated[float, Field(ge=0, le=10)] = 2.5,
) -> JsonObject:
    """The strongest recent earthquakes around a place."""
    query = {
        "format": "geojson",
        **point(location),
        "maxradiuskm": f"{radius_km:g}",
        "starttime": (datetime.now(UTC) - timedelta(days)).date().isoformat(),
        "minmagnitude": f"{min_magnitude:g}",
        "orderby": "magnitude",
        "limit": _MOST_QUAKES,
    }
    reply = await USGS.get("/fdsnws/event/1/query", query, is_empty=lambda status, _: status == 204)
    quakes = [] if reply is None else [feature["properties"] for feature in reply["features"]]
    return {
        "days": days,
        "count": len(quakes),
        "more": len(quakes) >= _MOST_QUAKES,
        "strongest": [
            {
                "magnitude": quake.get("mag"),
                "place": quake.get("place"),
                "time": datetime.fromtimestamp(quake["time"] / 1000, UTC).isoformat(timespec="minutes"),
                "url": quake.get("url"),
            }
            for quake in quakes[:5]
        ],
    }


@FEMA.tool("Disaster declarations", "Only federal declarations, which often come days after the event.")
async def disaster_declarations(state: Annotated[Needed, about("A US state's name or code")]) -> JsonObject:
    """The latest federal disaster declarations for a US state."""
    # Only a code from the table enters the filter, so no text can change its meaning.
    if not (code := state_code(state)):
        raise BuiltinError("`state` is the name or the two-letter code of a US state or territory.")
    query = {"$filter": f"state eq '{code}'", "$top": 200, "$orderby": "declarationDate desc"}
    reply = await FEMA.get("/api/open/v2/DisasterDeclarationsSummaries", query)
    counties: dict[int, list[JsonObject]] = {}
    for row in reply["DisasterDeclarationsSummaries"]:  # one row for each county
        counties.setdefault(row["disasterNumber"], []).append(row)
    return {
        "state": code,
        "recent": [
            {
                "title": first.get("declarationTitle"),
                "type": first.get("incidentType"),
                "declared": first["declarationDate"][:10],
                "area": f"{first.get('designatedArea')} and others"
                if others
                else first.get("designatedArea"),
            }
            for first, *others in list(counties.values())[:5]
        ],
    }
