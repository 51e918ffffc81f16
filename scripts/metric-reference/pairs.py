"""Seeded response and reference pairs, made from sentences written for this project."""

import random

# Each line is one statement in two wordings.
ENGLISH = """\
The capital of France is Paris. | Paris is the French capital.
Your order ships on Jan. 5 and should arrive by 3:30 p.m. on Friday. | We'll send the parcel on January 5; expect it Friday afternoon.
I can't refund $1,249.99 without the receipt. | Without a receipt, we cannot give back the $1,249.99.
Dr. Okafor said, "Take two tablets daily." | "Two tablets a day," the doctor told her.
Water boils at 100 degrees Celsius (212 F) at sea level. | At sea level, water's boiling point is 100 C.
The children were running quickly through the gardens. | Kids ran fast across the garden.
She bought a big car last year. | Last year she purchased a large automobile.
It's not the cheapest option -- but it's the most reliable. | It isn't cheap, yet nothing's more dependable.
Restart the router, wait 30 seconds, and try again! | Turn the router off and on, then retry after half a minute.
Why didn't the tests pass? They'd passed yesterday... | The tests passed yesterday, so why are they failing?
The U.S. economy grew 2.4% in Q3. | Growth in the U.S. was 2.4 percent in the third quarter.
Call `client.connect(host, port=8080)` before sending. | You must connect() first: the default port is 8080.
See https://example.com/docs?page=2&lang=en for details. | Details are on page 2 of the documentation.
1. Open Settings.\\n2. Choose "Privacy".\\n3. Tap Delete. | Go to Settings > Privacy, then delete it.
**Note:** the free plan allows 3 users & 10 GB. | Free accounts get three seats and 10GB of storage.
The authors' findings weren't replicated (see Table 2). | Nobody could reproduce what the authors found.
Bring fruit, e.g. apples or pears, and some bread, cheese, etc. | Pack apples, pears, bread and cheese.
Mr. and Mrs. Lindqvist moved to St. Louis in 1998. | In 1998 the Lindqvists relocated to St. Louis.
I'm gonna need the model number; it's under the lid. | Could you look under the lid for the model number?
Photosynthesis converts light into chemical energy. | Plants use light to make chemical energy by photosynthesizing.
The meeting was moved from 9:00 to 10:15. | They rescheduled the 9:00 meeting for 10:15.
Version 2.3.1 fixes a well-known memory leak. | The leak is fixed in v2.3.1.
{"status": "ok", "items": [1, 2, 3]} | {"status":"ok","items":[1,2]}
He studies flies, and she studied how they're dying. | Both study the way a fly dies.
The word 'quiet' has two syllables. | There are 2 syllables in "quiet".
Sorry, I don't have access to that information. | I apologize, but I do not know.
Prices rose sharply, while wages stayed flat. | Costs increased a lot and pay didn't change.
J. K. Marlowe wrote the book; Acme Inc. published it. | The book is by J. K. Marlowe and was printed by Acme Inc.
Yes. | yes
42 | The answer is 42.
Begin by choosing a small, easy task. | Start with a little job that is simple.
The hotel's pool opens at 7 a.m. The gym never closes. | The pool is open from 7, and the gym is open all day.
Hopefully the delayed payments are being processed today. | We hope to process the late payment today.
Use x = (a + b) / 2 when a < b. | If a is smaller than b, take the mean of both.
Customers who used the coupon saved 15%. | Using the voucher saves a customer 15 percent.
The train leaves platform 4 at noon [subject to change]. | Departure is at 12:00 from platform no. 4."""

ACCENTED = """\
Die Lieferung kommt spätestens am 3. März in Köln an. | Spätestens am 3. März trifft die Lieferung in Köln ein.
Le café coûte 2,50 € et il est très bon. | Un très bon café, à 2,50 €.
¿Dónde está la estación? Está a 500 m. | La estación está a 500 metros.
De ideeën zijn geëvalueerd vóór de vergadering. | Vóór de vergadering zijn alle ideeën geëvalueerd.
It’s “almost” done — about 95% of it. | It's almost done: about 95%.
Thanks for waiting 🙂 Your ticket is №4521. | Thank you for waiting! The ticket is 4521 ✅
Fish &amp; chips cost £7.50 at the café. | The café sells fish & chips for £7.50.
Zamówienie zostało wysłane w środę. | W środę wysłaliśmy zamówienie."""

SPACED = """\
Столица Франции — Париж. | Париж является столицей Франции.
Ваш заказ отправлен 5 марта, ожидайте доставку. | Заказ отправлен 5 марта.
Η παραγγελία σας στάλθηκε χθες. | Η παραγγελία στάλθηκε χθες το πρωί.
تم شحن طلبك أمس، وسيصل غدا. | تم شحن الطلب أمس وسيصل غدا.
आपका ऑर्डर कल भेज दिया गया है। | ऑर्डर कल भेज दिया गया।
주문하신 상품은 내일 도착합니다. | 상품은 내일 도착합니다."""

UNSPACED = """\
法国的首都是巴黎。 | 巴黎是法国的首都。
您的订单已于3月5日发货，请耐心等待。 | 订单在3月5日发货了。
ご注文の商品は明日届きます。 | 商品は明日お届けします。
パスワードを再設定してください。 | パスワードの再設定が必要です。
คำสั่งซื้อของคุณจะมาถึงพรุ่งนี้ | คำสั่งซื้อจะมาถึงวันพรุ่งนี้"""

EDGES = [("", ""), ("", "Paris"), ("Paris", ""), (" \n", "a"), ("the", "the"), ("...", "!"), ("a a a a a", "a a"), ("No", "no")]


def disturb(text, rng):
    words = text.split(" ")
    at = rng.randrange(len(words))
    return rng.choice(
        [
            text,
            text.lower(),
            text.upper(),
            " ".join(words[:at] + words[at + 1 :]),
            " ".join(words[: at + 1]),
            " ".join(words + words[at:]),
            " ".join(words[at:] + words[:at]),
            " ".join(rng.sample(words, len(words))),
        ]
    )


def make_pairs():
    rng = random.Random(1)
    pairs = [("ascii", *edge) for edge in EDGES]
    groups = [("ascii", ENGLISH, 412), ("accented", ACCENTED, 100), ("spaced", SPACED, 40), ("unspaced", UNSPACED, 40)]
    for group, lines, count in groups:
        statements = [line.replace("\\n", "\n").split(" | ") for line in lines.split("\n")]
        pairs += [(group, *wordings) for wordings in statements]
        for _ in range(count - len(statements)):
            chosen = rng.sample(statements, rng.choice([1, 1, 2, 3, 4]))
            reference = " ".join(rng.choice(wordings) for wordings in chosen)
            if rng.random() < 0.15:
                chosen[0] = rng.choice(statements)
            parts = [rng.choice(wordings) for wordings in chosen]
            parts = [disturb(part, rng) if rng.random() < 0.5 else part for part in parts]
            pairs.append((group, rng.choice([" ", " ", "\n", "\n\n- "]).join(parts), reference))
    return pairs
