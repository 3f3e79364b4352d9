"""A word is found in its other forms, below the lines that have the word itself."""

FORMS = {
    "The database is PostgreSQL 16": ["postgres"],
    "Staging runs on Kubernetes": ["kube"],
    "Call refreshAccessToken before each upload": ["access token", "refresh_access_token", "refreshAccessToken"],
    "The handler is get_user_id": ["getUserId"],
    "parseXMLFeed is slow": ["xml"],
    "The roofer quoted €4,200": ["4200", "4.200", "4,200"],
    "The van cost 18500": ["18,500"],
    "Its address is 192.168.100.20": ["192.168"],
    "[stated] allergy: penicillin": ["allergic"],
    "Подарок для Марины заказан": ["Марина", "Марине"],
    "Позвонить маме": ["мама"],
    "Spotkanie w Krakowie": ["Kraków"],
    "Prezent od Marty": ["Marta"],
    "Die Krankenversicherung betreut Frau Müller": ["Versicherung", "Versicherungen", "Mueller"],
    "Herr Schroeder ist Zahnarzt": ["Schröder", "Arzt"],
    "Die Rechnung fehlt": ["Stromrechnung"],
    "Kokous on Tampereella": ["Tampere"],
    "السيارة في المرآب": ["سيارة", "بالسيارة"],
    "הפגישה בירושלים": ["ירושלים"],
}


def test_each_form_finds_its_line_first(library):
    library.file("notes", long=list(FORMS))
    for line, queries in FORMS.items():
        for query in queries:
            assert [hit.text for hit in library.search(query, 1)] == [f"- {line}"], query


def test_the_word_itself_comes_first_and_a_few_shared_letters_are_no_form(library):
    library.file("notes", long=["Kube is patched", "The carpet is a scarlet one", "Our training plan"])
    library.file("notes", long="Kubernetes is patched")
    assert [hit.text for hit in library.search("kube")] == ["- Kube is patched", "- Kubernetes is patched"]
    assert library.search("car") == library.search("rain") == library.search("plant") == []


def test_a_form_in_a_prompt_recalls_the_line(library):
    library.file("me", long="[stated] allergy: penicillin")
    assert "penicillin" in library.recall("What am I allergic to?")
