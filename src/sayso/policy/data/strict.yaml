# The strict profile: recommended, and the owner is asked about more. It is not legal compliance.
#
# strict_flow blocks unknown hosts outright, and ignores `browse`, and asks before every send, every
# tool that has no entry of its own, and every write once the session has read untrusted content.
# A rule here applies only where it is stricter than the recommended one.
strict_flow: true
rules:
  - {id: strict-model, priority: 750, data: health, to: llm, effect: minimize, as: token,
     title: The model gets tokens for health data too}
  - {id: strict-questions, priority: 750, data: [identity.name, identity.dob, contact, location.precise], to: llm,
     effect: minimize, as: token, title: "The model may not search, sort or describe hidden details"}
  - {id: strict-drugs, priority: 750, data: health.medication, to: openfda, effect: ask,
     title: Ask before any drug is looked up}
  - {id: strict-names, priority: 750, data: [identity.name, vehicle.vin, inferred.health],
     to: [partner, public-sector, open-data], effect: ask,
     title: "Ask before any name, VIN or health topic leaves"}
