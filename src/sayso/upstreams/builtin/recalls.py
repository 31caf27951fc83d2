"""The tools for drug labels, VINs, and recalls of drugs, food and vehicles."""

import re
import unicodedata
from typing import Annotated

from pydantic import Field

from sayso.terms import JsonObject
from sayso.upstreams.builtin.tool import BuiltinError, Needed, about, brief, tool
from sayso.upstreams.builtin.web import SERVICES

Drug = Annotated[Needed, about("A drug's name, or the token of a saved medication")]
# What surrounds the allergen in a saved allergy, or in its minimized form.
_NOT_FOOD = re.compile(r"(?i)severe|mild|allerg(y|ies|ic)|intoleran(ce|t)|to|free|meal|required")
_RECALL = {"product": "product_description", "firm": "recalling_firm", "reason": "reason_for_recall"}


@tool
async def drug_recalls(drug: Drug) -> JsonObject:
    """The latest recalls of a drug."""
    name = _words(drug)[0]
    total, rows = await _search("drug/enforcement", "product_description", name, 4)
    more = {"recall_number": "recall_number", "status": "status", "lots": "code_info"}
    return {"drug": name, "total": total, "recent": [_recall(row, more) for row in rows]}


@tool
async def drug_label(drug: Drug) -> JsonObject:
    """The warnings and interactions on a drug's label."""
    name = _words(drug)[0]
    for field in ("openfda.generic_name", "openfda.brand_name"):
        for label in (await _search("drug/label", field, name, 1))[1]:
            return {
                "drug": name,
                "brand": next(iter(label.get("openfda", {}).get("brand_name", ())), None),
                "warnings": brief(label.get("warnings_and_cautions") or label.get("warnings"), 900),
                "interactions": brief(label.get("drug_interactions"), 900),
            }
    raise BuiltinError("openFDA has no label under that name. Try the drug's generic name.", 404)


@tool
async def food_recalls(
    term: Annotated[Needed, about("An allergen or a hazard, or the token of a saved allergy")],
) -> JsonObject:
    """The latest food recalls whose reason mentions a term."""
    words = _words(term)
    phrase = " ".join([word for word in words if not _NOT_FOOD.fullmatch(word)] or words)
    total, rows = await _search("food/enforcement", "reason_for_recall", phrase, 5)
    recent = [_recall(row, {"distribution": "distribution_pattern"}) for row in rows]
    return {"term": phrase, "total": total, "recent": recent}


def _words(text: str) -> list[str]:
    """The words of a text in plain letters and digits, since openFDA's query language has no escapes."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    if not (words := re.findall("[a-z0-9]+", plain.lower())):
        raise BuiltinError("openFDA searches English names. Give one in Latin letters.")
    return words


async def _search(dataset: str, field: str, phrase: str, limit: int) -> tuple[int, list[JsonObject]]:
    order = {"sort": "report_date:desc"} if dataset.endswith("enforcement") else {}
    reply = await SERVICES["openfda"].get(
        f"/{dataset}.json",
        {"search": f'{field}:"{phrase}"', **order, "limit": limit},
        # Any other 404 is a wrong address, and no sign that there are no recalls.
        is_empty=lambda status, said: status == 404 and b"NOT_FOUND" in said,
    )
    if reply is None:
        return 0, []
    rows = list(reply["results"])
    return reply.get("meta", {}).get("results", {}).get("total", len(rows)), rows[:limit]


def _recall(row: JsonObject, more: dict[str, str]) -> JsonObject:
    names = {**_RECALL, "classification": "classification", **more}
    reported = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", row.get("report_date", ""))
    return {**{ours: brief(row.get(theirs), 200) for ours, theirs in names.items()}, "reported": reported}


# What a VIN says, and a model's recalls.

_NO_RECALLS = re.compile(rb'"count"\s*:\s*0\b', re.IGNORECASE)
_DANGER = re.compile(r"\b(fire|death|fatal\w*|explo\w+|ruptur\w+)\b", re.IGNORECASE)


@tool
async def decode_vin(vin: Annotated[Needed, about("A vehicle identification number")]) -> JsonObject:
    """The make, model and year of a vehicle."""
    if not re.fullmatch("[A-HJ-NPR-Z0-9]{17}", vin := re.sub("[ -]", "", vin).upper()):
        raise BuiltinError("A VIN has 17 letters and digits, and no I, O or Q.")
    car = (await SERVICES["vpic"].get(f"/api/vehicles/DecodeVinValues/{vin}", {"format": "json"}))["Results"][
        0
    ]
    if not car.get("Make"):  # it answers 200 with empty fields
        raise BuiltinError("NHTSA does not know that VIN. It covers vehicles made for the US.", 200)
    cylinders = car.get("EngineCylinders") and f"{car['EngineCylinders']} cylinders"
    return {
        "make": car["Make"],
        "model": car.get("Model") or None,
        "year": car.get("ModelYear") or None,
        "body": car.get("BodyClass") or None,
        "engine": ", ".join(filter(None, (cylinders, car.get("FuelTypePrimary")))) or None,
        "plant": car.get("PlantCity") or None,
    }


@tool
async def vehicle_recalls(
    make: Needed, model: Needed, year: Annotated[int, Field(ge=1949, le=2100)]
) -> JsonObject:
    """The safety recalls for a make, model and year, the most urgent first."""
    reply = await SERVICES["nhtsa"].get(
        "/recalls/recallsByVehicle",
        {"make": make, "model": model, "modelYear": year},
        is_empty=lambda status, said: status == 400 and bool(_NO_RECALLS.search(said)),
    )
    recalls = [] if reply is None else [_vehicle_recall(row) for row in reply["results"]]
    recalls.sort(key=lambda recall: (recall["park_it"], recall["critical"], recall["date"]), reverse=True)
    return {
        "count": len(recalls),
        "critical": sum(recall["critical"] for recall in recalls),
        "airbag": sum("AIR BAG" in str(recall["component"]).upper() for recall in recalls),
        "top": recalls[:4],
    }


def _vehicle_recall(row: JsonObject) -> JsonObject:
    park_it = row.get("parkIt") is True
    return {
        "campaign": row["NHTSACampaignNumber"],
        **{key.lower(): brief(row.get(key)) for key in ("Component", "Summary", "Consequence", "Remedy")},
        "park_it": park_it,
        "date": "-".join(reversed((row.get("ReportReceivedDate") or "").split("/"))),  # it is DD/MM/YYYY
        "critical": park_it
        or row.get("parkOutSide") is True
        or bool(_DANGER.search(str(row.get("Consequence")))),
    }
