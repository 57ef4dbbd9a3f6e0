//! The tools that items offer, each with the wordings of a request for it.

use serde_json::{Value, json};

use super::kind::Kind::*;
use super::kind::{Fields, Kind};
use super::words::{PRODUCTS, ROOMS, SERVICES, TITLES};

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    wordings: &'static str,
    /// In a flat tool the first is a quoted string, so a prompt can ask for another in its place.
    pub fields: Fields,
}

impl Tool {
    pub fn arguments(&self) -> Kind {
        Object(self.wordings, self.fields)
    }

    pub fn definition(&self) -> Value {
        let mut function = json!({"name": self.name, "description": self.description});
        function["parameters"] = self.arguments().schema();

        let mut definition = json!({"type": "function"});
        definition["function"] = function;
        definition
    }
}

const fn tool(
    name: &'static str,
    description: &'static str,
    wordings: &'static str,
    fields: Fields,
) -> Tool {
    Tool {
        name,
        description,
        wordings,
        fields,
    }
}

/// The first tools are flat: they take only scalars. The rest take arrays and objects.
pub const FLAT_COUNT: usize = 14;

/// In pairs of one domain: each tool is the likeliest wrong choice for the other of its pair.
#[rustfmt::skip]
pub const TOOLS: [Tool; 22] = [
    tool("get_forecast", "Get a city's weather forecast",
        "Get the {days}-day weather forecast for {city}{unit}|\
         Look up the weather in {city} for the next {days} days{unit}",
        &[("city", City), ("days", Whole(2, 14)),
          ("unit", Setting("celsius", "fahrenheit|kelvin", ", in {}"))]),
    tool("get_pollution", "Get a city's past air pollution readings",
        "Fetch the {pollutant} readings in {city} for the last {hours} hours|\
         Show me the past {hours} hours of {pollutant} levels in {city}",
        &[("city", City), ("pollutant", Choice("ozone|soot|methane")), ("hours", Whole(2, 96))]),
    tool("book_train", "Book train seats",
        "Book {seats} train seats from {origin} to {destination} on {date}{refundable}|\
         Get us {seats} seats on the train to {destination} on {date}, leaving from \
         {origin}{refundable}",
        &[("origin", City), ("destination", City), ("date", Date), ("seats", Whole(2, 9)),
          ("refundable", Flag(", on a refundable fare"))]),
    tool("book_hotel", "Book a hotel room",
        "Book a {room} room in {city} for {nights} nights from {check_in}{breakfast}|\
         Reserve {nights} nights in a {room} room in {city}, arriving on {check_in}{breakfast}",
        &[("city", City), ("check_in", Date), ("nights", Whole(2, 12)),
          ("room", Choice("single|double|twin")), ("breakfast", Flag(", with breakfast"))]),
    tool("send_sms", "Send a text message to a contact, by name",
        "Text {contact} the message {text}{read_receipt}|\
         Send {text} to {contact} by SMS{read_receipt}",
        &[("contact", Person), ("text", Note), ("read_receipt", Flag(", with a read receipt"))]),
    tool("send_email", "Send an email to a contact, by name",
        "Email {contact} with the subject {subject} and the body {body}|\
         Send an email that says {body} to {contact}, under the subject {subject}",
        &[("contact", Person), ("subject", Text(TITLES)), ("body", Note)]),
    tool("add_event", "Add an event to the user's calendar",
        "Put {title} in my calendar on {date} at {start}, lasting {duration}|\
         Add a calendar event of {duration} called {title}, starting at {start} on {date}",
        &[("title", Text(TITLES)), ("date", Date), ("start", Time), ("duration", Minutes)]),
    tool("set_reminder", "Set a reminder",
        "Set a reminder that says {text} for {time} on {date}{repeat}|\
         On {date} at {time}, remind me with the words {text}{repeat}",
        &[("text", Note), ("date", Date), ("time", Time),
          ("repeat", Setting("never", "daily|weekly|monthly", ", repeating {}"))]),
    tool("add_stock", "Record new stock that a warehouse received",
        "Record that the warehouse in {city} received {units} new units of {sku}|\
         Log a supplier's delivery of {sku} at the {city} warehouse: {units} units",
        &[("sku", Code), ("city", City), ("units", Whole(12, 9000))]),
    tool("move_stock", "Move stock between warehouses",
        "Move {units} units of {sku} from {from_city} to {to_city}{insured}|\
         Transfer {units} units of {sku} to the {to_city} warehouse from {from_city}{insured}",
        &[("sku", Code), ("from_city", City), ("to_city", City), ("units", Whole(12, 9000)),
          ("insured", Flag(", insured"))]),
    tool("log_expense", "Log an employee's expense",
        "Log an expense of {amount} for {employee} under {category}|\
         Record that {employee} spent {amount} on {category}",
        &[("employee", Person), ("amount", Cents), ("category", Choice("travel|meals|software"))]),
    tool("create_invoice", "Create an invoice for a client",
        "Create an invoice for {client} of {amount}, due on {due}, for the project {project}|\
         Invoice {client} for {amount} under the project {project}, to be paid by {due}",
        &[("client", Person), ("amount", Cents), ("due", Date), ("project", Code)]),
    tool("set_thermostat", "Set a room's temperature",
        "Set the thermostat in the room {room} to {celsius} degrees Celsius{fan}|\
         Make it {celsius} degrees Celsius in the room {room}{fan}",
        &[("room", Text(ROOMS)), ("celsius", Decimal(15, 25)),
          ("fan", Setting("auto", "low|high", ", with the fan on {}"))]),
    tool("set_lights", "Turn on a room's lights for a time",
        "Turn the lights in the room {room} on in {colour}, at {percent}%, for {duration}|\
         For the next {duration}, light the room {room} in {colour} at {percent} percent",
        &[("room", Text(ROOMS)), ("colour", Choice("white|amber|blue")),
          ("percent", Whole(5, 95)), ("duration", Minutes)]),

    tool("place_order", "Place an order for a customer",
        "Place an order for {customer}{gift_wrap}: {lines}|\
         The customer {customer} wants {lines}. Put the order through{gift_wrap}",
        &[("customer", Person), ("gift_wrap", Flag(", gift-wrapped")),
          ("lines", List(&Object("{quantity} of {product} at {unit_price} each",
              &[("product", Text(PRODUCTS)), ("quantity", Whole(2, 40)),
                ("unit_price", Cents)])))]),
    tool("ship_parcel", "Ship a parcel",
        "Ship the parcel {parcel_id} to {recipient}. It is {size}|\
         The parcel {parcel_id} is {size}. Send it to {recipient}",
        &[("parcel_id", Code),
          ("recipient", Object("{name} at {address}", &[("name", Person),
              ("address", Object("postcode {postcode} in {city}",
                  &[("postcode", Code), ("city", City)]))])),
          ("size", Object("{length_cm} cm long and {width_cm} cm wide, and weighs {kg} kg",
              &[("length_cm", Whole(40, 99)), ("width_cm", Whole(5, 39)),
                ("kg", Decimal(1, 29))]))]),
    tool("schedule_meeting", "Schedule a meeting and invite people to it",
        "Schedule the meeting {title} {slot}, and invite {invitees}|\
         Invite {invitees} to a new meeting called {title}, {slot}",
        &[("title", Text(TITLES)), ("invitees", List(&Person)),
          ("slot", Object("on {date} at {start} for {duration}",
              &[("date", Date), ("start", Time), ("duration", Minutes)]))]),
    tool("save_rota", "Save a rota of work shifts",
        "Save the rota {rota_id} with these shifts: {shifts}|\
         These are the shifts: {shifts}. Store them as the rota {rota_id}",
        &[("rota_id", Code),
          ("shifts", List(&Object("{staff} on {date}",
              &[("date", Date), ("staff", List(&Person))])))]),
    tool("save_itinerary", "Save a traveller's itinerary",
        "Save an itinerary for {traveller} that starts on {start}: {stops}|\
         From {start}, {traveller} will spend {stops}. Save that itinerary",
        &[("traveller", Person), ("start", Date),
          ("stops", List(&Object("{nights} nights in {city}",
              &[("city", City), ("nights", Whole(2, 9))])))]),
    tool("quote_freight", "Get a price for moving freight",
        "Get a freight quote for {client}, {route}, for pallets of {pallets_kg} kg|\
         The client {client} has pallets of {pallets_kg} kg to go {route}. Get a freight quote",
        &[("client", Person), ("pallets_kg", List(&Whole(80, 990))),
          ("route", Object("from {origin} to {destination} by {mode}",
              &[("origin", City), ("destination", City), ("mode", Choice("road|rail|air"))]))]),
    tool("deploy_service", "Deploy a service",
        "Deploy {service} on the ports {ports}, limited to {limits}|\
         With limits of {limits}, deploy {service} and open the ports {ports}",
        &[("service", Text(SERVICES)), ("ports", List(&Whole(1024, 49_000))),
          ("limits", Object("{cpus} CPUs and {memory_mb} MB of memory",
              &[("cpus", Whole(2, 32)), ("memory_mb", Whole(200, 9000))]))]),
    tool("create_alert", "Create an alert on a service",
        "Create an alert on {service} for when {condition}. It should notify {notify}|\
         Set up an alert: if {condition} on {service}, notify {notify}",
        &[("service", Text(SERVICES)),
          ("condition", Object("{metric} use goes {direction} {percent}%",
              &[("metric", Choice("cpu|memory|disk")), ("direction", Choice("above|below")),
                ("percent", Whole(5, 95))])),
          ("notify", List(&Object("{name} by {channel}",
              &[("name", Person), ("channel", Choice("email|pager|phone"))])))]),
];
