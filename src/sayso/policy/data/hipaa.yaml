# In the spirit of HIPAA's minimum necessary standard (45 CFR 164.502(b)): health data and the
# identifiers around it leave only for care or payment, in the smallest form, and after a yes.
#
# This pack is not legal compliance, and not legal advice. A rule here applies only where it is
# stricter than the recommended one.
rules:
  - {id: hipaa-model, priority: 750, data: [health, inferred.health, network.ip], to: llm, effect: minimize,
     as: token, title: "The model gets tokens for health data, health topics and IP addresses"}
  - {id: hipaa-questions, priority: 750, data: [identity.name, identity.dob, contact, location.precise], to: llm,
     effect: minimize, as: token, title: "The model may not search, sort or describe hidden details"}
  - {id: hipaa-purpose, priority: 760, data: [health, inferred.health], to: [partner, public-sector, open-data],
     except: {purpose: [fulfillment, payment, safety]}, effect: deny,
     title: "Health data leaves only for care, payment or safety"}
  - {id: hipaa-identifiers, priority: 750, to: [partner, public-sector, open-data], effect: ask,
     data: [inferred.health, identity.name, vehicle.vin, network.ip], title: Ask before an identifier leaves}
  - {id: hipaa-drugs, priority: 750, data: health.medication, to: openfda, effect: ask,
     title: Ask before any drug is looked up}
