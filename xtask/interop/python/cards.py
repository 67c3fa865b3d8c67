"""Signs and verifies Agent Cards with a2a-sdk 1.x.

Usage: cards.py sign CARD PEM KID ALG | cards.py verify CARD JWKS ALG
"""

import json
import sys
from pathlib import Path

from a2a.client.card_resolver import parse_agent_card
from a2a.utils.signing import (
    SignatureVerificationError,
    create_agent_card_signer,
    create_signature_verifier,
)
from google.protobuf.json_format import MessageToJson
from jwt import PyJWKSet

card = parse_agent_card(json.loads(Path(sys.argv[2]).read_bytes()))
match sys.argv[1:]:
    case ["sign", _, pem, kid, alg]:
        sign = create_agent_card_signer(
            Path(pem).read_bytes(), {"kid": kid, "alg": alg, "typ": "JOSE", "jku": None}
        )
        print(MessageToJson(sign(card)))
    case ["verify", _, jwks, alg]:
        keys = PyJWKSet.from_json(Path(jwks).read_text())
        try:
            create_signature_verifier(lambda kid, _jku: keys[kid or ""], [alg])(card)
        except SignatureVerificationError as error:
            sys.exit(str(error))
    case _:
        sys.exit(__doc__)
