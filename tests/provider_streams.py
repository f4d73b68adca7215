"""Invented event streams of six providers, written blind, with the fields an analyst needs after masking."""

import uuid
from datetime import UTC, datetime, timedelta
from typing import NamedTuple


class Stream(NamedTuple):
    make: object  # random.Random -> one event
    group_by: list  # paths of dimensions that must stay unchanged
    sums: list  # (path of the account id, path of a numeric measure)
    distinct: list  # paths of recipients or users to count


RECIPIENTS = 60
START = datetime(2025, 3, 3, tzinfo=UTC)


def moment(dice):
    return START + timedelta(milliseconds=dice.randrange(14 * 86_400_000))


def iso(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_uuid(dice):
    return str(uuid.UUID(int=dice.getrandbits(128), version=4))


def digits(dice, count):
    return str(dice.randrange(10 ** (count - 1), 10**count))


def subscriber(person, count):
    """The last digits of a person's number: the same every time, and different for each person."""
    return str((48_271_903 + person * 73_939_133) % 10**count).zfill(count)


def wording(dice, template, name):
    return template.format(
        name=name,
        first=name.split()[0],
        code=digits(dice, 6),
        order=digits(dice, 8),
        amount=dice.randint(12, 950),
        day=dice.randint(1, 28),
        hour=dice.randint(8, 17),
    )


def pick_name(names, person):
    return names[person % len(names)]


NAMES = [
    "Hannah Whitlock",
    "Marko Babic",
    "Priya Raman",
    "Tom Ashby",
    "Lucia Ferrer",
    "Joost Verhoeven",
    "Grace Okafor",
    "Daniel Reyes",
    "Mei Tanaka",
    "Owen Pritchard",
    "Samira Haddad",
]

INFOBIP_NETWORKS = [  # carrier, country, MCC and MNC, prefix, remaining digits, price
    ("Vodafone UK", "GB", "23415", "447748", 6, 0.0412),
    ("EE", "GB", "23430", "447956", 6, 0.0398),
    ("Hrvatski Telekom", "HR", "21901", "38598", 7, 0.0565),
    ("Orange France", "FR", "20801", "33607", 6, 0.0620),
    ("Movistar", "ES", "21407", "34609", 6, 0.0475),
    ("KPN", "NL", "20408", "31653", 6, 0.0830),
    ("TIM", "IT", "22201", "39335", 7, 0.0590),
    ("Turkcell", "TR", "28601", "90532", 7, 0.0155),
]
INFOBIP_OUTCOMES = [  # group id, group, status, error
    (3, "DELIVERED", "DELIVERED_TO_HANDSET", "NO_ERROR"),
    (2, "UNDELIVERABLE", "UNDELIVERABLE_NOT_DELIVERED", "EC_UNKNOWN_SUBSCRIBER"),
    (4, "EXPIRED", "EXPIRED_EXPIRED", "EC_ABSENT_SUBSCRIBER"),
    (5, "REJECTED", "REJECTED_NETWORK", "EC_TELESERVICE_NOT_PROVISIONED"),
]
INFOBIP_ENTITIES = [
    "retail-uk",
    "retail-eu",
    "lumapay-prod",
    "lumapay-staging",
    "parcel-ops",
    "clinic-group",
    "travel-desk",
    "loyalty-club",
    "energy-billing",
    "ride-app",
]
INFOBIP_TEXTS = {
    "login-otp": "{code} is your LumaPay code. Never share it with anyone.",
    "parcel-updates": "Hi {first}, parcel {order} arrives today by {hour}:00. Give the driver PIN {code}.",
    "spring-sale-2025": "{first}, take 20% off until Sunday with voucher {code}. Reply STOP to opt out.",
    "appointment_reminder": "Reminder for {name}: your appointment is on {day} April at {hour}:30.",
    "Overdue Invoices Q1": "Dear {name}, invoice {order} for EUR {amount} is now overdue.",
}


def infobip(dice):
    person = dice.randrange(RECIPIENTS)
    carrier, country, mcc_mnc, prefix, length, price = INFOBIP_NETWORKS[person % len(INFOBIP_NETWORKS)]
    group_id, group, status, error = dice.choices(INFOBIP_OUTCOMES, [80, 9, 7, 4])[0]
    campaign = dice.choice(list(INFOBIP_TEXTS))
    sent = moment(dice)
    done = sent + timedelta(seconds=dice.uniform(0.5, 40))
    return {
        "results": [
            {
                "bulkId": new_uuid(dice),
                "messageId": digits(dice, 22),
                "entityId": dice.choice(INFOBIP_ENTITIES),
                "campaignReferenceId": campaign,
                "from": dice.choice(["LumaPay", "InfoSMS", "ParcelNow"]),
                "to": prefix + subscriber(person, length),
                "text": wording(dice, INFOBIP_TEXTS[campaign], pick_name(NAMES, person)),
                "sentAt": iso(sent).replace("Z", "+0000"),
                "doneAt": iso(done).replace("Z", "+0000"),
                "smsCount": dice.choice([1, 1, 1, 2]),
                "mccMnc": mcc_mnc,
                "networkName": carrier,
                "countryCode": country,
                "price": {"pricePerMessage": price, "currency": "EUR"},
                "status": {"groupId": group_id, "groupName": group, "name": status},
                "error": {"name": error, "permanent": group in ("UNDELIVERABLE", "REJECTED")},
            }
        ]
    }


AFRICAN_NETWORKS = [  # carrier, country, network code, prefix, currency, price
    ("Safaricom", "Kenya", "63902", "+254722", "KES", 0.8),
    ("Airtel Kenya", "Kenya", "63903", "+254733", "KES", 1.0),
    ("MTN Uganda", "Uganda", "64110", "+256772", "UGX", 27.0),
    ("Vodacom Tanzania", "Tanzania", "64004", "+255754", "TZS", 22.0),
    ("MTN Nigeria", "Nigeria", "62130", "+2348035", "NGN", 4.4),
    ("Glo", "Nigeria", "62150", "+2348055", "NGN", 4.1),
    ("MTN Rwanda", "Rwanda", "63510", "+250788", "RWF", 12.0),
    ("TNM", "Malawi", "65001", "+265888", "MWK", 18.0),
    ("Ethio Telecom", "Ethiopia", "63601", "+251911", "ETB", 0.65),
]
AFRICAN_NAMES = [
    "Wanjiku Kamau",
    "Brian Otieno",
    "Amina Mwinyi",
    "Chinedu Eze",
    "Folake Adeyemi",
    "Mercy Nakato",
    "Jean Habimana",
    "Chikondi Banda",
    "Selam Tesfaye",
    "Baraka Mushi",
    "Faith Chebet",
]
AFRICAN_APPS = [
    "shambalink",
    "pesaflow_prod",
    "afyaplus",
    "bodago",
    "solarkopa",
    "elimu360",
    "sokofresh",
    "umoja_sacco",
    "majipay",
    "tiketi_live",
]
AFRICAN_TEXTS = {
    "loan_repayment": "Dear {name}, your loan instalment of {amount} is due on {day}/04. Use account {order}.",
    "verify_pin": "Nambari yako ya uthibitisho ni {code}. Usimpe mtu yeyote.",
    "Long Rains Advisory": "Habari {first}, mvua inatarajiwa wiki hii. Chukua mbegu kwa vocha {code}.",
    "clinic-visits": "Hello {first}, your clinic visit is on {day} April at {hour}:00. Bring card {order}.",
    "payment_receipt": "Confirmed. {amount} received from {name}. Ref {order}. Thank you.",
}


def africas_talking(dice):
    person = dice.randrange(RECIPIENTS)
    carrier, country, network, prefix, currency, price = AFRICAN_NETWORKS[person % len(AFRICAN_NETWORKS)]
    status = dice.choices(["Success", "Sent", "Buffered", "Failed", "Rejected"], [72, 9, 5, 10, 4])[0]
    campaign = dice.choice(list(AFRICAN_TEXTS))
    parts = dice.choice([1, 1, 1, 2])
    event = {
        "id": f"ATXid_{dice.getrandbits(128):032x}",
        "date": moment(dice).strftime("%Y-%m-%d %H:%M:%S"),
        "username": dice.choice(AFRICAN_APPS),
        "from": dice.choice(["22384", "40711", "PESAFLOW", "AFYAPLUS"]),
        "phoneNumber": prefix + subscriber(person, 6),
        "text": wording(dice, AFRICAN_TEXTS[campaign], pick_name(AFRICAN_NAMES, person)),
        "status": status,
        "networkCode": network,
        "telco": carrier,
        "country": country,
        "retryCount": dice.choice([0, 0, 0, 1, 2]),
        "messageParts": parts,
        "cost": f"{currency} {price * parts:.4f}",
        "requestMetadata": {"campaign": campaign, "currencyCode": currency, "amount": round(price * parts, 4)},
    }
    if status in ("Failed", "Rejected"):
        event["failureReason"] = dice.choice(["AbsentSubscriber", "UserInBlacklist", "DeliveryFailure"])
    return event


OPERADORAS = ["Vivo", "Claro", "TIM", "Algar Telecom", "Sercomtel", "Brisanet", "Unifique"]
REGIOES = [
    ("11", "SP"),
    ("21", "RJ"),
    ("31", "MG"),
    ("41", "PR"),
    ("47", "SC"),
    ("51", "RS"),
    ("71", "BA"),
    ("85", "CE"),
]
NOMES = [
    "João Pereira",
    "Ana Beatriz Souza",
    "Luiz Carvalho",
    "Fernanda Araújo",
    "Thiago Nogueira",
    "Vitória Lima",
    "Rafael Gonçalves",
    "Camila Rocha",
    "Sebastião Alves",
    "Larissa Monteiro",
    "Caio Figueiredo",
]
TEXTOS = {
    "Cobrança Março": "{name}, seu boleto de R$ {amount},90 vence em {day}/04. Contrato {order}.",
    "token_acesso": "Seu código de verificação é {code}. Não compartilhe com ninguém.",
    "Semana do Consumidor": "Oi {first}! Use o cupom {code} e ganhe frete grátis. Para cancelar, responda SAIR.",
    "rastreio-pedidos": "Olá, {first}. O pedido {order} saiu para entrega e chega até as {hour}h.",
    "confirmacao_consulta": "Sr(a). {name}, confirma sua consulta dia {day} às {hour}h? Responda SIM ou NÃO.",
}


def brazilian_gateway(dice):
    person = dice.randrange(RECIPIENTS)
    ddd, state = REGIOES[person % len(REGIOES)]
    name = pick_name(NOMES, person)
    campaign = dice.choice(list(TEXTOS))
    parts = dice.choice([1, 1, 2])
    return {
        "id_mensagem": new_uuid(dice),
        "tipo_evento": "relatorio_entrega",
        "data_envio": moment(dice).strftime("%d/%m/%Y %H:%M:%S"),
        "conta": {
            "codigo": 20417 + 353 * dice.randrange(10),
            "centro_custo": dice.choice(["Marketing", "Financeiro", "Logística", "Atendimento"]),
        },
        "campanha": {"nome": campaign},
        "destinatario": {"nome": name, "celular": f"55{ddd}99{subscriber(person, 7)}", "uf": state, "pais": "BR"},
        "operadora": OPERADORAS[person % len(OPERADORAS)],
        "mensagem": {"texto": wording(dice, TEXTOS[campaign], name), "partes": parts},
        "situacao": dice.choices(["ENTREGUE", "ENVIADA", "NAO_ENTREGUE", "EXPIRADA"], [75, 12, 9, 4])[0],
        "tarifacao": {"valor": round(parts * dice.choice([0.058, 0.065, 0.079, 0.09]), 3), "moeda": "BRL"},
    }


NETZE = [  # carrier, country, prefix, price in micros
    ("Telekom Deutschland", "Deutschland", "+49 171 ", 68_500),
    ("Vodafone", "Deutschland", "+49 172 ", 71_250),
    ("Telefónica O2", "Deutschland", "+49 179 ", 66_900),
    ("A1 Telekom Austria", "Österreich", "+43 664 ", 59_400),
    ("Magenta", "Österreich", "+43 676 ", 61_750),
    ("Swisscom", "Schweiz", "+41 79 ", 52_300),
    ("Sunrise", "Schweiz", "+41 76 ", 54_800),
    ("Orange Polska", "Polen", "+48 50", 28_150),
]
NAMEN = [
    "Jürgen Hoffmann",
    "Sabine Krüger",
    "Lukas Brandl",
    "Ayşe Demir",
    "Katharina Weiß",
    "Reto Amstutz",
    "Florian Koch",
    "Annika Lehmann",
    "Piotr Zielinski",
    "Heike Sommer",
    "Matthias Gruber",
]
TEXTE = {
    "mTAN-Freigabe": "Ihre TAN für den Auftrag über {amount},00 EUR lautet {code}.",
    "Terminerinnerung": "Guten Tag {name}, wir erwarten Sie am {day}.04. um {hour}:15 Uhr.",
    "Frühjahrsaktion 2025": "Hallo {first}, mit dem Gutschein {code} sparst du bis Sonntag 15 %.",
    "mahnung_stufe_1": "{name}, die Rechnung {order} über {amount} EUR ist noch offen.",
    "Abholbenachrichtigung": "Sendung {order} für {name} liegt bereit. Abholcode: {code}",
}


def german_in_house(dice):
    person = dice.randrange(RECIPIENTS)
    carrier, country, prefix, price = NETZE[person % len(NETZE)]
    name = pick_name(NAMEN, person)
    campaign = dice.choice(list(TEXTE))
    parts = dice.choice([1, 1, 1, 2, 3])
    return {
        "vorgangsId": f"SMS-2025-{digits(dice, 8)}",
        "zeitstempel": iso(moment(dice)),
        "mandant": f"M-{1100 + 35 * dice.randrange(10)}",
        "kampagne": campaign,
        "empfaenger": {
            "name": name,
            "rufnummer": prefix + subscriber(person, 7),
            "kundennummer": "KD" + subscriber(person + 500, 8),
            "land": country,
        },
        "nachricht": {"inhalt": wording(dice, TEXTE[campaign], name), "segmente": parts},
        "zustellung": {
            "status": dice.choices(["zugestellt", "gepuffert", "fehlgeschlagen", "abgelaufen"], [82, 7, 7, 4])[0],
            "netzbetreiber": carrier,
            "versuche": dice.choice([1, 1, 1, 2, 3]),
            "laufzeitMs": dice.randint(350, 24_000),
        },
        "abrechnung": {"kostenMikro": price * parts, "waehrung": "EUR"},
    }


AWS_ACCOUNTS = [
    "418273650912",
    "730915284466",
    "205846197730",
    "961402738815",
    "584120936647",
    "347758201593",
    "872036419258",
    "129684570341",
    "653297148806",
    "096531827474",
]
LEX_UTTERANCES = {
    "CheckOrderStatus": ["where is order {order}", "hi this is {name}, has {order} shipped yet"],
    "BookAppointment": ["book me in on the {day} at {hour}, name is {name}", "I need an appointment for {first}"],
    "ResetPassword": ["my code {code} is not working", "{name} here, I am locked out"],
    "PayBill": ["pay {amount} dollars on account {order}", "I want to pay the bill for {name}"],
    "TalkToAgent": ["get me a human please", "can someone call {first} back after {hour}"],
    "FallbackIntent": ["{code}", "no I said {name}"],
}
LEX_REPLIES = [
    "Thanks {first}, your reference is {order}.",
    "I have sent a code to the phone we hold for {name}.",
    "Sorry {first}, could you say that another way?",
]


def amazon_lex(dice):
    person = dice.randrange(RECIPIENTS)
    name = pick_name(NAMES, person)
    intent = dice.choice(list(LEX_UTTERANCES))
    state, action = dice.choice(
        [("Fulfilled", "Close"), ("InProgress", "ElicitSlot"), ("Failed", "Close"), ("InProgress", "ConfirmIntent")]
    )
    return {
        "message-version": "2.0",
        "timestamp": iso(moment(dice)),
        "requestId": new_uuid(dice),
        "accountId": dice.choice(AWS_ACCOUNTS),
        "sessionId": "+14155" + subscriber(person, 6),  # SMS channels use the sender's number as the session
        "bot": {
            "name": dice.choice(["SupportBot", "SelfServiceSms", "FrontDesk"]),
            "aliasName": "prod",
            "localeId": ["en_US", "en_GB", "en_AU", "en_IN"][person % 4],
        },
        "inputMode": "Text",
        "inputTranscript": wording(dice, dice.choice(LEX_UTTERANCES[intent]), name),
        "missedUtterance": intent == "FallbackIntent",
        "interpretations": [{"intent": {"name": intent}, "nluConfidence": f"{dice.uniform(0.45, 1):.2f}"}],
        "sessionState": {
            "dialogAction": {"type": action},
            "intent": {
                "name": intent,
                "state": state,
                "slots": {"CustomerName": {"value": {"interpretedValue": name}}},
            },
        },
        "messages": [{"contentType": "PlainText", "content": wording(dice, dice.choice(LEX_REPLIES), name)}],
        "billing": {"costMicros": 750 * dice.choice([1, 1, 1, 2])},
    }


GEMINI_MODELS = [  # model, micros for an input token, micros for an output token
    ("gemini-2.5-pro", 1.25, 10.0),
    ("gemini-2.5-flash", 0.3, 2.5),
    ("gemini-2.0-flash-001", 0.1, 0.4),
    ("gemini-2.0-flash-lite-001", 0.075, 0.3),
    ("gemini-1.5-pro-002", 1.25, 5.0),
]
GEMINI_PROJECTS = [
    "support-prod-417203",
    "helpdesk-eu-390118",
    "crm-assist-402655",
    "shop-chat-428871",
    "claims-triage-411094",
    "gen-lang-client-0482917365",
    "booking-bot-433502",
    "ml-sandbox-385240",
    "outreach-prod-420789",
    "voice-notes-409316",
]
GEMINI_TURNS = {
    "draft_reply": ("Write a polite reply to {name} about late order {order}.", "Dear {first}, sorry for the delay."),
    "summarize_ticket": ("Summarise: {name} was charged ${amount} twice.", "{name} reports a double charge."),
    "translate": ("Translate to Spanish: Hi {first}, your code is {code}.", "Hola {first}, aquí tienes tu código."),
    "classify_intent": ("Label this: I'm {name}, please close account {order}.", "Cancellation request by {first}."),
}


def gemini(dice):
    person = dice.randrange(RECIPIENTS)
    name = pick_name(NAMES, person)
    model, input_price, output_price = dice.choice(GEMINI_MODELS)
    feature = dice.choice(list(GEMINI_TURNS))
    prompt, answer = GEMINI_TURNS[feature]
    read, written = dice.randint(40, 24_000), dice.randint(8, 1800)
    return {
        "insertId": f"{dice.getrandbits(56):014x}",
        "timestamp": iso(moment(dice)),
        "resource": {
            "labels": {
                "project_id": dice.choice(GEMINI_PROJECTS),
                "location": dice.choice(["us-central1", "europe-west4", "asia-northeast1"]),
            }
        },
        "labels": {
            "feature": feature,
            "end_user": f"{name.lower().replace(' ', '.')}{person}@example.com",
            "country": ["US", "GB", "DE", "IN", "BR", "JP", "CA", "MX"][person % 8],
        },
        "request": {"contents": [{"role": "user", "parts": [{"text": wording(dice, prompt, name)}]}]},
        "response": {
            "modelVersion": model,
            "candidates": [
                {
                    "content": {"role": "model", "parts": [{"text": wording(dice, answer, name)}]},
                    "finishReason": dice.choices(["STOP", "MAX_TOKENS", "SAFETY"], [88, 9, 3])[0],
                }
            ],
            "usageMetadata": {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "totalTokenCount": read + written,
            },
        },
        "latencyMs": dice.randint(280, 14_000),
        "costMicros": round(read * input_price + written * output_price),
    }


STREAMS = {
    "infobip": Stream(
        infobip,
        group_by=[
            "results.0.status.groupName",
            "results.0.status.name",
            "results.0.error.name",
            "results.0.mccMnc",
            "results.0.networkName",
            "results.0.countryCode",
            "results.0.campaignReferenceId",
        ],
        sums=[("results.0.entityId", "results.0.price.pricePerMessage"), ("results.0.entityId", "results.0.smsCount")],
        distinct=["results.0.to"],
    ),
    "africas_talking": Stream(
        africas_talking,
        group_by=[
            "status",
            "networkCode",
            "telco",
            "country",
            "requestMetadata.campaign",
            "requestMetadata.currencyCode",
        ],
        sums=[("username", "requestMetadata.amount"), ("username", "messageParts")],
        distinct=["phoneNumber"],
    ),
    "brazilian_gateway": Stream(
        brazilian_gateway,
        group_by=[
            "situacao",
            "operadora",
            "destinatario.pais",
            "destinatario.uf",
            "campanha.nome",
            "conta.centro_custo",
        ],
        sums=[("conta.codigo", "tarifacao.valor"), ("conta.codigo", "mensagem.partes")],
        distinct=["destinatario.celular"],
    ),
    "german_in_house": Stream(
        german_in_house,
        group_by=["zustellung.status", "zustellung.netzbetreiber", "empfaenger.land", "kampagne"],
        sums=[("mandant", "abrechnung.kostenMikro"), ("mandant", "nachricht.segmente")],
        distinct=["empfaenger.rufnummer", "empfaenger.kundennummer"],
    ),
    "amazon_lex": Stream(
        amazon_lex,
        group_by=[
            "sessionState.intent.name",
            "sessionState.intent.state",
            "sessionState.dialogAction.type",
            "interpretations.0.intent.name",
            "bot.name",
            "bot.localeId",
        ],
        sums=[("accountId", "billing.costMicros")],
        distinct=["sessionId"],
    ),
    "gemini": Stream(
        gemini,
        group_by=[
            "response.modelVersion",
            "response.candidates.0.finishReason",
            "resource.labels.location",
            "labels.feature",
            "labels.country",
        ],
        sums=[
            ("resource.labels.project_id", "costMicros"),
            ("resource.labels.project_id", "response.usageMetadata.totalTokenCount"),
        ],
        distinct=["labels.end_user"],
    ),
}
