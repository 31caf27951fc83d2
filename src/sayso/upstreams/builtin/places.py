"""The tools about a place: geocoding, forecasts, air quality, alerts, earthquakes and disasters."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from sayso.terms import Json, JsonObject
from sayso.upstreams.builtin.tool import BuiltinError, Line, Needed, about, brief, table, tool
from sayso.upstreams.builtin.web import SERVICES

Location = Annotated[Needed, about('"latitude,longitude" in degrees, or the token of a saved position')]
POINT = re.compile(r"\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*,\s*([-+]?[0-9]{1,3}(?:\.[0-9]+)?)\s*")
_FACTS = table("places")
STATES: dict[str, str] = _FACTS["states"]
_TOWN_POPULATION = 20_000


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


@tool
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
    if len(name.split()) <= 2 and not any(place.get("population", 0) > _TOWN_POPULATION for place in found):
        parks = await _search(f"{name} National Park")
        found += [park for park in parks if park["name"].casefold().startswith(name.casefold())]
    if not found:
        raise BuiltinError("Open-Meteo knows no place of that name. Try a town nearby.", 200)

    def rank(place: JsonObject) -> tuple[object, ...]:
        regions = (str(place.get(key)).casefold() for key in ("admin1", "country", "country_code"))
        is_park = place.get("feature_code") == "PRK" and "National" in place["name"]
        is_named = place["name"].casefold() == name.casefold()
        size = place.get("population", 0)
        return hint in regions, is_named and size > _TOWN_POPULATION, is_park, is_named, size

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
    query = {"name": name, "count": 8, "language": "en", "format": "json"}
    reply = await SERVICES["geocoding"].get("/v1/search", query)
    return list(reply.get("results", ()))  # with no match, the key is absent


# Forecasts, air quality and weather alerts.

_SEVERITIES = {"Extreme": 0, "Severe": 1, "Moderate": 2, "Minor": 3}


@tool
async def weather_forecast(location: Location) -> JsonObject:
    """The weather now, and for each of the next seven days."""
    query = {
        **point(location),
        "current": ",".join(["weather_code", *_FACTS["current"].values()]),
        "daily": ",".join(["weather_code", *_FACTS["daily"].values()]),
        "temperature_unit": "fahrenheit",
        "wind_speed_unit": "mph",
        "timezone": "auto",
        "forecast_days": 7,
    }
    reply = await SERVICES["forecast"].get("/v1/forecast", query)
    columns = reply["daily"]
    days = [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=False)]
    return {
        "timezone": reply.get("timezone"),
        "current": _weather(reply.get("current", {}), _FACTS["current"]),
        "days": [{"date": day["time"], **_weather(day, _FACTS["daily"])} for day in days[:7]],
    }


@tool
async def air_quality(location: Location) -> JsonObject:
    """The US air quality index now, and its peak on each of the next days."""
    query = {"current": "us_aqi,pm2_5,ozone", "hourly": "us_aqi", "forecast_days": 4, "timezone": "auto"}
    reply = await SERVICES["air_quality"].get("/v1/air-quality", {**point(location), **query})
    now, hourly = reply["current"], reply.get("hourly", {})
    peaks: dict[str, float] = {}
    for time, index in zip(hourly.get("time", ()), hourly.get("us_aqi", ()), strict=False):
        if index is not None:  # hours past the model's horizon
            peaks[time[:10]] = max(index, peaks.get(time[:10], 0))
    bands = (band for band, top in _FACTS["air_quality"].items() if now["us_aqi"] <= top)
    return {
        **{key: now.get(key) for key in ("us_aqi", "pm2_5", "ozone")},
        "category": None if now["us_aqi"] is None else next(bands),
        "outlook": [{"date": date, "max_aqi": peak} for date, peak in peaks.items()],
    }


@tool
async def weather_alerts(location: Location) -> JsonObject:
    """The weather warnings, watches and advisories in force at a place."""
    reply = await SERVICES["nws"].get(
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
    code = values.get("weather_code")
    words = next((words for words, codes in _FACTS["conditions"].items() if code in codes), None)
    return {"conditions": words, **{ours: values.get(theirs) for ours, theirs in names.items()}}


# Earthquakes and declared disasters.

_MOST_QUAKES = 200


@tool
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
    reply = await SERVICES["usgs"].get(
        "/fdsnws/event/1/query", query, is_empty=lambda status, _: status == 204
    )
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


@tool
async def disaster_declarations(state: Annotated[Needed, about("A US state's name or code")]) -> JsonObject:
    """The latest federal disaster declarations for a US state."""
    # Only a code from the table enters the filter, so no text can change its meaning.
    if not (code := state_code(state)):
        raise BuiltinError("`state` is the name or the two-letter code of a US state or territory.")
    query = {"$filter": f"state eq '{code}'", "$top": 200, "$orderby": "declarationDate desc"}
    reply = await SERVICES["fema"].get("/api/open/v2/DisasterDeclarationsSummaries", query)
    counties: dict[int, list[JsonObject]] = {}
    for row in reply["DisasterDeclarationsSummaries"]:  # one row for each county
        counties.setdefault(row["disasterNumber"], []).append(row)
    return {"state": code, "recent": [_declaration(*rows) for rows in list(counties.values())[:5]]}


def _declaration(first: JsonObject, *others: JsonObject) -> JsonObject:
    area = first.get("designatedArea")
    return {
        "title": first.get("declarationTitle"),
        "type": first.get("incidentType"),
        "declared": first["declarationDate"][:10],
        "area": f"{area} and others" if others else area,
    }
