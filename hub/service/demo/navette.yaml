# Three systems that hold the same customers and orders under different names, keys, codes and units.
systems:
  crm: {url: "sqlite:crm.db"}
  erp: {url: "sqlite:erp.db"}
  shop: {url: "sqlite:shop.db"}

codes:
  country:
    FR: {crm: France, erp: 250, shop: fr}
    NO: {crm: Norway, erp: 578, shop: "no"}
    JP: {crm: Japan, erp: 392, shop: jp}

entities:
  customer:
    fields:
      name: text
      email: text
      city: text
      country: {code: country}
      credit: decimal
    match: [email]          # rows that have the same address are one customer
    conflicts: [crm, erp]   # when two systems change one field, the first of these wins
    similar: [name, email, city]   # what `navette search` and `navette duplicates` compare
    systems:
      crm: {table: customers, changed: updated_at}
      erp:
        table: tiers
        changed: tms
        columns:
          name: nom
          email: courriel
          city: ville
          country: pays
          credit: {column: plafond_centimes, scale: 100}
      shop:                 # no modification column, so the whole table is compared
        table: accounts
        on_insert: {handle: {generate: uuid}}
        columns: {name: display_name, email: login, city: town, country: region}

  sale:
    fields:
      customer: {ref: customer}
      label: text
    match: none
    systems:
      erp: {table: commandes, changed: tms, columns: {customer: fk_tiers, label: libelle}}
      shop: {table: baskets, columns: {customer: account, label: item}}
